"""The public tool `kernel_scan`. What it does is imported only when it is called."""

from typing import Any

from testwright.catalogue.kernel.inputs import ChangeInput, KernelInput, ScanInput
from testwright.records.check import CheckResult
from testwright.records.demand import Demand
from testwright.records.plan import Plan
from testwright.records.reach import Reach
from testwright.tool import Context, Tool


def _with_defaults(given: ScanInput) -> KernelInput:
    return KernelInput(**given.model_dump(include=set(ChangeInput.model_fields)))


def _admit(given: ScanInput, reach: Reach) -> int:
    from testwright.catalogue.kernel import calls

    return calls.admit(_with_defaults(given), reach)


def _scan(given: ScanInput, context: Context) -> Plan:
    from testwright.catalogue.kernel.calls import subject_of
    from testwright.catalogue.kernel.scan_plan import scan_plan

    with subject_of(_with_defaults(given), context.reach) as subject:
        return scan_plan(subject, context, given.targets, each_commit=given.each_commit)


TOOLS: list[Tool[Any, Any]] = [
    Tool(
        "kernel_scan",
        "Scan a change to the Linux kernel, or whole files, for buffer overflow, use after free, "
        "double free and integer overflow, with Coccinelle. Nothing is built or run.",
        ScanInput,
        CheckResult,
        _scan,
        demand=Demand(cpus=1, memory_mb=500),
        admit=_admit,
    )
]
