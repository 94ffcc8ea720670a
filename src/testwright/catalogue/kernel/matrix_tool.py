"""The public tool `kernel_matrix`. What it does is imported only when it is called."""

from typing import Any

from pydantic import Field

from testwright.catalogue.kernel.inputs import CheckInput, Text, Texts
from testwright.catalogue.kernel.tools import TWO_KERNELS
from testwright.records.check import CheckResult
from testwright.records.plan import Plan
from testwright.records.reach import Reach
from testwright.tool import Context, Tool


class MatrixInput(CheckInput):
    hardware: Text | None = Field(
        None, description="The path of a file that lists targets; else one for each architecture."
    )
    targets: Texts = Field([], description="Only the targets of these names.")


def _admit(given: MatrixInput, reach: Reach) -> int:
    from testwright.catalogue.kernel import matrix_call

    return matrix_call.admit(given, reach)


def _matrix(given: MatrixInput, context: Context) -> Plan:
    from testwright.catalogue.kernel import matrix_call

    return matrix_call.plan(given, context)


TOOLS: list[Tool[Any, Any]] = [
    Tool(
        "kernel_matrix",
        "Check a change to the Linux kernel on every architecture, or on each target of a "
        "hardware file, and say which ones it breaks. Takes many minutes.",
        MatrixInput,
        CheckResult,
        _matrix,
        # It works through the cells itself, so it never waits for a place that it holds.
        demand=TWO_KERNELS.model_copy(update={"architecture": None}),
        admit=_admit,
    )
]
