"""The step that rates the findings of a check, a stress run or a fuzzing campaign."""

from typing import Any

from testwright.catalogue.kernel.steps import Job, building_step
from testwright.kernel.build.builder import Builder
from testwright.kernel.execute.machine import Userland
from testwright.kernel.security.rating import rate
from testwright.records.check import CheckResult
from testwright.tool import Tool


class Rate(Job):
    result: CheckResult
    userland: Userland


def _rate(builder: Builder, job: Rate) -> CheckResult:
    rate(builder, job.result, job.userland)
    return job.result


RATE = building_step(
    "kernel.rate",
    "Rate the findings for security, and try their reproducers without privileges.",
    Rate,
    CheckResult,
    _rate,
)
TOOLS: list[Tool[Any, Any]] = [RATE]
