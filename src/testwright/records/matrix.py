"""How one change fared on each target of a matrix. The JSON form is a public interface."""

from typing import Literal

from pydantic import BaseModel, Field

from testwright.records.verdict import Verdict


class Hardware(BaseModel):
    """What a target ran on. Null stands for the default."""

    target: str
    architecture: str
    kind: Literal["virtual", "physical"] | None = Field(
        default=None, description="Null if nothing could run it."
    )
    board: str | None = None
    machine: str | None = None
    cpu: str | None = None
    cpus: int | None = None
    memory_mb: int | None = None
    peripherals: list[str] = []
    build: dict[str, str] = Field(
        default={}, description="Its own compiler, configuration and device tree, as it names them."
    )


class Cell(Hardware):
    verdict: Verdict
    summary: str = ""
    run_id: str | None = Field(default=None, description="Its check, which is a run of its own.")
    findings: list[str] = Field(default=[], description="The ids of those that fail.")
    tests: int = 0
    changed_lines: int = 0
    changed_lines_run: int = 0


class RollUp(BaseModel):
    by: Literal["architecture", "board", "peripheral"]
    name: str
    verdict: Verdict = Field(description="The worst of its targets.")
    targets: list[str]


class Spread(BaseModel):
    """Where one finding shows."""

    found_on: dict[str, str] = Field(description="The finding's id on each of these targets.")
    absent_on: list[str] = Field(description="Targets that tested the same code without it.")
    unknown_on: list[str] = Field(description="Targets that did not get to test that code.")
    only_with: list[dict[str, str]] = Field(
        description="The smallest sets of traits that all of `found_on` have, and none of "
        "`absent_on`. With several, the targets do not tell which one matters."
    )


class Matrix(BaseModel):
    cells: list[Cell]
    roll_ups: list[RollUp]
