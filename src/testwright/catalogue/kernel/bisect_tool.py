"""The public tool `kernel_bisect`. What it does is imported only when it is called."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from testwright.catalogue.kernel.inputs import TargetInput, Text, Texts
from testwright.catalogue.kernel.tools import ONE_KERNEL
from testwright.records.bisection import (
    DEFAULT_CONFIDENCE,
    LEAST_CONFIDENCE,
    MOST_CONFIDENCE,
    BisectionResult,
)
from testwright.records.plan import Plan
from testwright.records.reach import Reach
from testwright.tool import Context, Tool


class BisectInput(TargetInput):
    tree: Text = Field(description="The path of a Linux git checkout.")
    good: Text = Field(description="A commit that does not have the failure.")
    bad: Text = Field("HEAD", description="A commit that has it.")
    reproducer: Text | None = Field(
        None, description="The path of a program, script or C file that shows it."
    )
    command: list[Annotated[str, Field(pattern=r"^[^\x00]*$")]] = Field(
        [], description="In place of `reproducer`: a program of the guest, and its arguments."
    )
    log: Text | None = Field(None, description="The path of a log whose first crash is sought.")
    signature: Text | None = Field(
        None, description="In place of `log`. With neither, what fails at the bad end is sought."
    )
    confidence: float = Field(
        DEFAULT_CONFIDENCE,
        ge=LEAST_CONFIDENCE,
        le=MOST_CONFIDENCE,
        description="How sure the answer must be, if the failure shows only at times.",
    )
    timeout: float | None = Field(
        None, gt=0, le=86400, description="Seconds until a try counts as a hang; else test_timeout."
    )
    cpus: int = Field(1, ge=1, le=8, description="The guest's processors.")
    defconfig: Text | None = Field(None, description="The make target to configure with.")
    config: Text | None = Field(None, description="The path of a .config to start from.")
    fragments: Texts = Field([], description="Paths of files with further options to set.")
    llvm: bool = Field(False, description="Build with clang and lld.")
    detectors: list[Literal["kcsan", "lockdep"]] = Field(
        [], description="Build with these too; kcsan replaces KASAN."
    )

    @model_validator(mode="after")
    def _names_one_of_each(self) -> Self:
        if bool(self.reproducer) == bool(self.command):
            raise ValueError("give either reproducer or command")
        if self.log and self.signature:
            raise ValueError("give either log or signature")
        return self


def _admit(given: BisectInput, reach: Reach) -> None:
    from testwright.catalogue.kernel import bisect_call

    bisect_call.admit(given, reach)


def _bisect(given: BisectInput, context: Context) -> Plan:
    from testwright.catalogue.kernel import bisect_call

    return bisect_call.plan(given, context)


TOOLS: list[Tool[Any, Any]] = [
    Tool(
        "kernel_bisect",
        "Find the commit of the Linux kernel since which a reproducer crashes, hangs or exits "
        "with a status other than 0, even if it does so only at times. Takes many minutes.",
        BisectInput,
        BisectionResult,
        _bisect,
        demand=ONE_KERNEL,
        admit=_admit,
    )
]
