"""Runs a test program on each side with coverage, and tells a slow run from a hung one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from testwright.kernel.execute.coverage import Counts
from testwright.kernel.execute.machine import Machine
from testwright.kernel.execute.meter import Meter
from testwright.kernel.selftests.program import GuestProgram, ProgramRun
from testwright.kernel.selftests.running import run_test
from testwright.kernel.sides import Side, on_each

# A test is slow, and not hung, unless it takes this many times as long as on the other side.
_PATIENCE = 5


@dataclass
class Measured:
    patience: float
    """The seconds after which another run of it counts as hung."""
    runs: dict[Side, ProgramRun] = field(default_factory=dict)
    counts: dict[Side, Counts] = field(default_factory=dict)


def measure(
    machines: Mapping[Side, Machine],
    meters: Mapping[Side, Meter],
    test: GuestProgram,
    timeout: float,
    least_patience: float,
) -> Measured:
    result = Measured(least_patience)

    def run_on(sides: Sequence[Side], seconds: float) -> None:
        def one(side: Side) -> Counts:
            def work(machine: Machine) -> None:
                result.runs[side] = run_test(machine, test, seconds)

            return meters[side].measure(machines[side], work)

        result.counts |= on_each(one, sides)

    run_on(list(machines), timeout)
    if finished := [run.seconds for run in result.runs.values() if not run.timed_out]:
        result.patience = max(least_patience, _PATIENCE * max(finished))
        if result.patience > timeout:
            run_on([side for side, run in result.runs.items() if run.timed_out], result.patience)
    result.runs = dict(sorted(result.runs.items()))
    return result
