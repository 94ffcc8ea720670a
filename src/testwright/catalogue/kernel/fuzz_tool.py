"""The public tool `kernel_fuzz`. What it does is imported only when it is called."""

from typing import Any

from testwright.catalogue.kernel.inputs import FuzzInput
from testwright.catalogue.kernel.tools import TWO_KERNELS, admit
from testwright.records.check import CheckResult
from testwright.records.plan import Plan
from testwright.tool import Context, Tool


def _fuzz(given: FuzzInput, context: Context) -> Plan:
    from testwright.catalogue.kernel import calls

    return calls.fuzz(given, context)


TOOLS: list[Tool[Any, Any]] = [
    Tool(
        "kernel_fuzz",
        "Fuzz the system calls, ioctls and network parsers that lead to a change to the Linux "
        "kernel, or to named files, and minimise what crashes or hangs. Takes minutes.",
        FuzzInput,
        CheckResult,
        _fuzz,
        demand=TWO_KERNELS,
        admit=admit,
    )
]
