"""A workload, as its TOML file gives it. Plans store it, so later releases must still read it."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, model_validator

NAME = r"[A-Za-z0-9][A-Za-z0-9_.+-]{0,63}"
UNIT = r"[!-~]{1,20}"
Name = Annotated[str, Field(pattern=f"^{NAME}$")]
Script = Annotated[str, Field(pattern=r"^[^\x00]*$", max_length=65536)]


def compiled(pattern: str) -> Any:
    """By RE2, in linear time: the pattern may be a remote caller's, and it runs on the host."""
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(f"(?m){pattern}", options)
    except re2.error as error:
        problem = error.args[0].decode(errors="replace").replace("(?m)", "", 1)
        raise ValueError(f"its pattern is no regular expression of RE2: {problem}") from None


class Metric(BaseModel, frozen=True, extra="forbid"):
    name: Name
    unit: str = Field(pattern=f"^{UNIT}$")
    pattern: str = ""
    """A regular expression, whose one group is the value."""
    path: str = ""
    """Or the way to it in the JSON that is printed, such as `jobs.0.read.iops`."""

    @model_validator(mode="after")
    def _says_where_it_is(self) -> Self:
        if bool(self.pattern) == bool(self.path):
            raise ValueError("give either `pattern` or `path`")
        if self.pattern and compiled(self.pattern).groups != 1:
            raise ValueError("put one group in its pattern, around the value")
        return self


class Benchmark(BaseModel, frozen=True, extra="forbid"):
    name: Name
    command: Script
    """For the guest's `sh -e`."""
    metrics: list[Metric] = []
    """With none, it prints lines of the form `metric NAME VALUE UNIT`."""


class Workload(BaseModel, frozen=True, extra="forbid"):
    name: str
    """Its file's name, less `.toml`."""
    description: str = ""
    files: list[str] = []
    """As for a scene: the changes for which it runs unasked. With none, all."""
    needs: list[Name] = []
    """Programs, which are taken from the host if the guest lacks them."""
    options: list[str] = []
    benchmarks: list[Benchmark] = Field([], max_length=100)
    fixed_work: bool = True
    """If its benchmarks choose for themselves how much to do, their CPU time says nothing."""
    headers: list[str] = []
    programs: str = ""
    """As for a scene. Each of their calls is timed."""

    @model_validator(mode="after")
    def _measures_each_thing_once(self) -> Self:
        if not self.benchmarks and not self.programs.strip():
            raise ValueError("give it `benchmarks` or `programs`")
        groups = [[each.name for each in self.benchmarks]]
        groups += [[metric.name for metric in each.metrics] for each in self.benchmarks]
        for names in groups:
            for name in (name for name in names if names.count(name) > 1):
                raise ValueError(f"use the name {name} only once")
        return self
