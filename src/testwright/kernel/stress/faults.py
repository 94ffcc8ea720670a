"""Fails each allocation or block request of a call in turn, on both sides."""

import functools
from collections.abc import Iterable, Sequence

from testwright.environments import clock
from testwright.kernel.programs.integrity import Check
from testwright.kernel.programs.program import Program
from testwright.kernel.programs.traits import gives_a_descriptor
from testwright.kernel.sides import Side, on_each
from testwright.kernel.stress.attempt import MOST_FAULTS_A_CALL, Attempt, FaultKind, Run
from testwright.kernel.stress.breakdowns import (
    SLOW_CALL,
    Breakdowns,
    other_than,
    signature_of,
)
from testwright.kernel.stress.corruption import damage, report_damage
from testwright.kernel.stress.fault_answers import (
    Point,
    Sweep,
    mismatches,
    odd_answers,
    report_mismatch,
)
from testwright.kernel.stress.lab import Lab

_FIRST_STRIDE = 4
_MOST_REPORTS = 4
_MOST_BREAKDOWNS_A_SWEEP = 2


class Injector:
    def __init__(self, lab: Lab, breakdowns: Breakdowns, checks: Sequence[Check]) -> None:
        self._promises = {check.program: check for check in checks}
        self._on_disks = {scene.folder for scene in lab.rigs["head"].stage.scenes if scene.disk}
        self.swept: set[Point] = set()
        self._lab, self._breakdowns = lab, breakdowns
        self._reported_sites: set[tuple[str, ...]] = set()
        self.survived: dict[Side, list[tuple[Attempt, Run]]] = {side: [] for side in lab.sides}
        self._odd: set[Attempt] = set()

    @property
    def vouching(self) -> dict[Side, list[tuple[Attempt, Run]]]:
        """Those whose lines count as tested."""
        return {
            side: [pair for pair in each if pair[0] not in self._odd]
            for side, each in self.survived.items()
        }

    def points_in(
        self, calls: Iterable[tuple[Program, int]], kinds: Sequence[FaultKind]
    ) -> list[Point]:
        """Those that are still to be swept."""
        points = (
            Point(_with_second_try(program, call), call, kind)
            for program, call in calls
            for kind in kinds
        )
        return list(filter(self._is_open, points))

    def points_of_checks(self, kinds: Sequence[FaultKind]) -> list[Point]:
        """The last sync comes first: no later one can make up for it."""
        points = (
            Point(check.program, call, "io")
            for check in self._promises.values()
            for call in (*reversed([*check.results]), min(check.expected))
        )
        return list(filter(self._is_open, points)) if "io" in kinds else []

    def _is_open(self, point: Point) -> bool:
        return point not in self.swept and (
            point.kind != "io" or point.program.folder in self._on_disks
        )

    def inject(self, points: Sequence[Point], deadline: float) -> int:
        """Returns how many of the points there was time for."""
        lab, promises = self._lab, self._promises
        for done, point in enumerate(points):
            if clock.now() > deadline:
                return done
            self.swept.add(point)
            sides = lab.sides if lab.has_base(point.program) else lab.sides[-1:]
            sweeps = on_each(functools.partial(self._sweep, point=point), sides)
            started = clock.now()
            count = len(sweeps["head"])
            lab.result.faults[point.kind] = lab.result.faults.get(point.kind, 0) + count
            self._compare_breakdowns(point, sweeps)
            if point.program in promises:
                self._compare_integrity(point, sweeps, promises[point.program])
            if len(sweeps) == 2:
                self._compare_results(point, sweeps)
            deadline += clock.now() - started
            if lab.result.head_is_broken:
                break
        return len(points)

    def _sweep(self, side: Side, point: Point) -> Sweep:
        rig, runs, stride = self._lab.rigs[side], Sweep(), _FIRST_STRIDE
        # So that what the kernel allocates only once is not among the faults of one side alone.
        attempts = [Attempt(point.program)]
        while len(runs) < MOST_FAULTS_A_CALL:
            wanted = [point.attempt(len(runs) + 1 + step) for step in range(stride)]
            new = rig.attempt_all(attempts + wanted)[len(attempts) :]
            self.survived[side] += [
                pair
                for pair in zip(wanted, new, strict=True)
                if pair[1].injected and pair[1].complete
            ]
            runs += new
            if (
                not (new[-1].injected or new[-1].fault)
                or sum(bool(run.fault) for run in runs) >= _MOST_BREAKDOWNS_A_SWEEP
            ):
                break
            attempts, stride = [], min(2 * stride, 16)
        while runs and not (runs[-1].injected or runs[-1].fault):
            runs.pop()
        return runs

    def _compare_breakdowns(self, point: Point, sweeps: dict[Side, Sweep]) -> None:
        for side, runs in sweeps.items():
            theirs = {
                signature_of(run.fault) for run in sweeps.get(other_than(side), []) if run.fault
            }
            for nth, run in enumerate(runs, 1):
                if run.fault and signature_of(run.fault) in theirs:
                    self._breakdowns.old_news[signature_of(run.fault)] = run.fault.title
                elif run.fault:
                    attempts = [point.attempt(each) for each in range(1, nth + 1)]
                    self._breakdowns.follow_up(side, attempts, run.fault)
                elif run.status == "slow" and all(
                    each.status != "slow" for each in sweeps.get(other_than(side), [])
                ):
                    self._breakdowns.follow_up(side, [point.attempt(nth)], SLOW_CALL)

    def _compare_results(self, point: Point, sweeps: dict[Side, Sweep]) -> None:
        lab = self._lab
        self._odd.update(map(point.attempt, odd_answers(point, sweeps)))
        for mismatch in mismatches(point, sweeps):
            if mismatch.site in self._reported_sites or lab.knows(
                ["behaviour"], lab.spans_of(mismatch.runs, point.call)
            ):
                continue
            if len(self._reported_sites) == _MOST_REPORTS:
                lab.doubt("calls answer differently under faults, but not by themselves")
                return
            self._reported_sites.add(mismatch.site)
            small = mismatch.smaller_point()
            again = on_each(functools.partial(self._sweep, point=small))
            same = (each for each in mismatches(small, again) if each.site == mismatch.site)
            # One that fails to repeat came from the state that earlier programs left.
            report_mismatch(lab, next(same, mismatch))

    def _compare_integrity(self, point: Point, sweeps: dict[Side, Sweep], check: Check) -> None:
        damaged = {
            side: [n for n, run in enumerate(runs, 1) if damage(check, run)]
            for side, runs in sweeps.items()
        }
        if damaged["head"] and not damaged.get("base"):
            nth = damaged["head"][0]
            report_damage(self._lab, check, point.attempt(nth), sweeps["head"][nth - 1])


def _with_second_try(program: Program, index: int) -> Program:
    """What a failed call kept, a lock or a descriptor, shows when it is made again."""
    call = program.calls[index]
    repeatable = not call.makes or gives_a_descriptor(call.name)
    return program.with_calls(index, call, call) if repeatable else program
