"""What has to be equal for two measurements to compare, and the baseline that has it."""

import re
import socket
from collections.abc import Mapping, Sequence

from testwright.config import Settings
from testwright.environments.boot_plan import accelerators
from testwright.errors import UsageError
from testwright.formats.names import shown
from testwright.kernel.build.builder import Builder
from testwright.kernel.build.recipe import BuildOptions, digest
from testwright.kernel.source import SourceTree
from testwright.records.benchmarks import Clock, Measurement, Setting
from testwright.records.platform import Platform

LATEST = "latest"


def clock_of(settings: Settings, options: BuildOptions, platform: Platform) -> Clock:
    emulated = not platform.board and accelerators(settings.accel, options.machine)[0] == "tcg"
    return "instructions" if emulated else "time"


def setting_of(
    builder: Builder, platform: Platform, clock: Clock, assigned: Mapping[str, str]
) -> Setting:
    """The configuration counts as it was asked for, since each version settles it otherwise."""
    options = builder.options
    compiler = builder.sandbox.run([builder.compiler, "--version"], timeout=60).stdout
    config = digest(options.model_dump(exclude_defaults=True), compiler, sorted(assigned.items()))
    if platform.board:
        where = [f"board {platform.board.environment.stem}:{platform.board.target}"]
    else:
        where = ["tcg" if clock == "instructions" else f"kvm on {socket.gethostname()}"]
    chosen = platform.model_dump(exclude_defaults=True, exclude={"board", "memory_dump"})
    where += [f"{name}={value}" for name, value in chosen.items()]
    return Setting(config=config[:12], machine=" ".join([options.architecture, *where]))


def version_of(source: SourceTree) -> str:
    """Such as 6.12.57, or 6.13.0-rc2."""
    parts = dict(
        reversed(re.findall(r"^([A-Z]+) *= *(\S*)", source.text("Makefile"), re.MULTILINE))
    )
    numbers = ".".join(parts.get(name) or "0" for name in ("VERSION", "PATCHLEVEL", "SUBLEVEL"))
    return shown(numbers + parts.get("EXTRAVERSION", ""))[:64]


def find_baseline(stored: Sequence[Measurement], version: str, setting: Setting) -> Measurement:
    """`stored` has the newest first."""
    fitting = [e for e in stored if (e.config, e.machine) == (setting.config, setting.machine)]
    for each in (each for each in fitting if version in (each.version, LATEST)):
        return each
    cure = "store one with --save-baseline; `kernel baselines` lists those of other settings"
    if fitting:
        cure = f"use one of {', '.join([LATEST, *(each.version for each in fitting[:20])])}"
    raise UsageError(
        f"there is no baseline {shown(version)} for the configuration {setting.config} "
        f"on {setting.machine}",
        cure,
    )
