"""What it takes to repeat a finding."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from testwright.kernel.build.recipe import BuildOptions, Recipe
from testwright.kernel.scenes.scene import Scene
from testwright.kernel.sides import Side
from testwright.kernel.source import Snapshot
from testwright.records.platform import Platform

REPLAY_FILE = "replay.json"


class GuestTest(BaseModel):
    """A command that exits with 0 in a guest if the kernel is right."""

    command: list[str]
    files: dict[str, str] = {}
    """Artifact keys by path in the guest. All are executable."""
    sources: dict[str, str] = {}
    """Likewise, of C files that are to be compiled first."""
    scenes: list[Scene] = []
    cpus: int = 1
    kernel_arguments: list[str] = []


class Replay(BaseModel):
    """Stored with each finding, so later releases must still read it."""

    format: Literal[1] = 1
    tree: Path
    options: BuildOptions
    snapshots: dict[Side, Snapshot]
    recipes: dict[Side, Recipe]
    """A side lacks one if it could not be configured, or has no such function."""
    wishes: list[str]
    suite: str | None
    """The KUnit suite to run. With neither this nor `test`, building and booting is the test."""
    test: GuestTest | None = None
    runs: int = 1
    """So many must pass to show that the failure is gone."""
    timeout: float | None = None
    """Of one run, if the user chose it."""
    signature: str | None = None
    """Of the failure, if a bisection sought it."""
    platform: Platform = Platform()
