"""Runs the tree's own KUnit suites on both sides, and compares them test by test."""

from collections.abc import Mapping

from pydantic import BaseModel

from testwright.kernel.execute.machine import Machine, SuiteRun
from testwright.kernel.sides import Side, on_each

_RERUNS = 2


class SuiteComparison(BaseModel):
    name: str
    file: str
    runs: dict[Side, SuiteRun]
    broken: list[str] = []
    """The tests that fail on head alone, every time."""
    fixed: list[str] = []
    new_fault: bool = False
    cured_fault: bool = False
    unstable: bool = False
    state: str = ""

    @property
    def differs(self) -> bool:
        return bool(self.broken or self.fixed or self.new_fault or self.cured_fault)


def compare(name: str, file: str, runs: dict[Side, SuiteRun]) -> SuiteComparison:
    result = SuiteComparison(name=name, file=file, runs=runs)
    base, head = runs.get("base", SuiteRun(statuses={}, log="")), runs["head"]
    result.new_fault = bool(head.fault) and not base.fault
    result.cured_fault = bool(base.fault) and not head.fault
    for test, status in head.statuses.items():
        before = base.statuses.get(test)
        # Where the base crashed first, it says nothing about the tests behind the crash.
        if (
            status == "fail"
            and before != "fail"
            and (before or not base.fault)
            and not result.new_fault
        ):
            result.broken.append(test)
        elif status == "pass" and before == "fail":
            result.fixed.append(test)
    return result


def confirmed(machines: Mapping[Side, Machine], first: SuiteComparison) -> SuiteComparison:
    """Keep only the differences that every rerun shows too.

    One case that differs is rerun alone, which is quicker, unless it then behaves otherwise.
    """
    cases = {test.split(".")[1] for test in first.broken + first.fixed if "." in test}
    if len(cases) == 1 and not (first.new_fault or first.cured_fault):
        alone = _rerun(machines, first, cases.pop())
        if not alone.unstable:
            return alone
    return _rerun(machines, first, "")


def _rerun(machines: Mapping[Side, Machine], first: SuiteComparison, only: str) -> SuiteComparison:
    def rerun(side: Side) -> SuiteRun:
        machines[side].reset()
        return machines[side].run_suite(first.name, only=only)

    result = first.model_copy(deep=True)
    for _ in range(_RERUNS):
        if not result.differs:
            break
        again = compare(first.name, first.file, on_each(rerun, list(first.runs)))
        result.broken = [test for test in result.broken if test in again.broken]
        result.fixed = [test for test in result.fixed if test in again.fixed]
        result.new_fault &= again.new_fault
        result.cured_fault &= again.cured_fault
        result.state = machines["head"].state()
    result.unstable = first.differs and not result.differs
    return result
