"""Fails each allocation or block request of a call in turn, on both sides."""

import collections
import errno
import functools
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from testwright.kernel.programs.integrity import Check
from testwright.kernel.programs.language import show, show_call
from testwright.kernel.programs.program import Program
from testwright.kernel.programs.traits import gives_a_descriptor
from testwright.kernel.sides import Side, on_each
from testwright.kernel.stress import differences
from testwright.kernel.stress.attempt import Attempt, FaultKind, Injection, Run
from testwright.kernel.stress.breakdowns import (
    SLOW_CALL,
    Breakdowns,
    conditions_of,
    other_than,
    signature_of,
)
from testwright.kernel.stress.differences import RESULT, Difference
from testwright.kernel.stress.lab import Lab
from testwright.kernel.stress.record import ProgramWitness
from testwright.kernel.stress.stacks import injection_site
from testwright.kernel.stress.standalone import Expectation, Reproducer

MOST_FAULTS_A_CALL = 60
_FIRST_STRIDE = 4
_USUAL = (-errno.ENOMEM, -errno.ENOBUFS, -errno.EIO, -errno.EFAULT)
_MOST_REPORTS = 4
_MOST_BREAKDOWNS_A_SWEEP = 2


class Point(NamedTuple):
    """A call into which faults of one kind are injected."""

    program: Program
    call: int
    kind: FaultKind

    def attempt(self, nth: int) -> Attempt:
        return Attempt(self.program, Injection(self.kind, self.call, nth))


Sweep = list[Run]
"""The run with the first fault, with the second, and so on."""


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
            if time.monotonic() > deadline:
                return done
            self.swept.add(point)
            sides = lab.sides if lab.has_base(point.program) else lab.sides[-1:]
            sweeps = on_each(functools.partial(self._sweep, point=point), sides)
            started = time.monotonic()
            count = len(sweeps["head"])
            lab.result.faults[point.kind] = lab.result.faults.get(point.kind, 0) + count
            self._compare_breakdowns(point, sweeps)
            if point.program in promises:
                self._compare_integrity(point, sweeps, promises[point.program])
            if len(sweeps) == 2:
                self._compare_results(point, sweeps)
            deadline += time.monotonic() - started
            if any(
                w.symptom in ("crash", "hang") and w.side == "head" for w in lab.result.witnesses
            ):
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
        """What the call answers when the same request fails. Its count is no guide to that."""
        lab, program = self._lab, point.program
        sites = {side: _by_site(runs) for side, runs in sweeps.items()}
        for site, counts in sites["head"].items():
            # With one more request in a function, there is no telling which is which.
            if not site or len(counts) != len(sites["base"].get(site, ())):
                usual = {*_USUAL, *(_outcome(program, run, point.call) for run in sweeps["base"])}
                for nth in counts:
                    result = _outcome(program, sweeps["head"][nth - 1], point.call) or 0
                    self._odd.update([point.attempt(nth)] * (result < 0 and result not in usual))
                continue
            for pair in zip(sites["base"][site], counts, strict=True):
                nths = dict(zip(sweeps, pair, strict=True))
                runs = {side: sweeps[side][nth - 1] for side, nth in nths.items()}
                differing = (
                    call
                    for call in range(point.call, len(program.calls))
                    if len({_outcome(program, run, call) for run in runs.values()} - {None}) == 2
                )
                spans = lab.spans_of(runs, point.call)
                if (call := next(differing, None)) is None or lab.knows(["behaviour"], spans):
                    continue
                difference = Difference(call, frozenset([RESULT]))
                witness = ProgramWitness(
                    symptom="behaviour",
                    program=show(program),
                    call=show_call(program.calls[call]),
                    conditions=conditions_of(point.attempt(nths["head"]), runs["head"].log),
                    answers={
                        s: differences.describe(program, difference, r) for s, r in runs.items()
                    },
                    spans=spans,
                )
                naming = [n for n, run in enumerate(sweeps["base"], 1) if f" {site[0]}" in run.log]
                expected = Expectation(call, _outcome(program, runs["base"], call))
                reproducer = Reproducer(
                    program,
                    f"answers as it did before when {witness.conditions}",
                    [expected],
                    injection=Injection(point.kind, point.call, MOST_FAULTS_A_CALL),
                    site=(site[0], naming.index(nths["base"]) + 1),
                )
                # One that fails to repeat came from the state that earlier programs left.
                if len(self._reported_sites) >= _MOST_REPORTS:
                    lab.doubt(f"{witness.call} seems to differ when {witness.conditions}")
                elif site not in self._reported_sites:
                    self._reported_sites.add(site)
                    lab.report(witness, reproducer)

    def _compare_integrity(self, point: Point, sweeps: dict[Side, Sweep], check: Check) -> None:
        damaged = {
            side: [n for n, run in enumerate(runs, 1) if damage(check, run)]
            for side, runs in sweeps.items()
        }
        if damaged["head"] and not damaged.get("base"):
            nth = damaged["head"][0]
            report_damage(self._lab, check, point.attempt(nth), sweeps["head"][nth - 1])


def damage(check: Check, run: Run) -> str:
    """How the data differs that was read back, though no call admitted to a failure."""
    answers = run.answers
    if not run.complete or len(answers) < len(check.program.calls):
        return ""
    if any(answers[call].result != result for call, result in check.results.items()):
        return ""
    for call, expected in check.expected.items():
        answer = answers[call]
        read = (bytes(answer.output_start) + answer.output).ljust(len(expected), b"\0")
        if answer.result >= 0 and (
            answer.result != len(expected) or read[: len(expected)] != expected
        ):
            wrong = (
                at for at, byte in enumerate(expected) if at >= answer.result or read[at] != byte
            )
            shown = show_call(check.program.calls[call])
            return f"{shown} is wrong from byte {next(wrong, len(expected))}"
    return ""


def report_damage(lab: Lab, check: Check, attempt: Attempt, run: Run) -> None:
    spans = lab.spans_of({"head": run})
    if lab.knows(["corruption"], spans):
        return
    witness = ProgramWitness(
        symptom="corruption",
        title=damage(check, run),
        program=_abridged(check.program),
        conditions=conditions_of(attempt, run.log),
        spans=spans,
    )
    reproducer = Reproducer(
        check.program,
        "reads back what was written and synced",
        [Expectation(call, len(data), ((0, data),)) for call, data in check.expected.items()],
        injection=attempt.injection and attempt.injection._replace(nth=MOST_FAULTS_A_CALL),
        provided=check.results,
    )
    if not lab.report(witness, reproducer):
        lab.doubt(f"{witness.title}, but not in a program of its own")


def _with_second_try(program: Program, index: int) -> Program:
    """What a failed call kept, a lock or a descriptor, shows when it is made again."""
    call = program.calls[index]
    repeatable = not call.makes or gives_a_descriptor(call.name)
    return program.with_calls(index, call, call) if repeatable else program


def _by_site(runs: Sweep) -> dict[tuple[str, ...], list[int]]:
    sites = collections.defaultdict(list)
    for nth, run in enumerate(runs, 1):
        sites[injection_site(run.log)].append(nth)
    return sites


def _outcome(program: Program, run: Run, call: int) -> int | None:
    """An errno, or else success. A descriptor's number counts too: it shows one that is kept."""
    if not run.complete or call >= len(run.answers):
        return None
    result = run.answers[call].result
    return (
        result if result < 0 or gives_a_descriptor(program.calls[call].name) else differences.AN_ID
    )


def _abridged(program: Program) -> str:
    lines = show(program).splitlines()
    return "\n".join(line if len(line) < 100 else f"{line[:50]}...{line[-24:]}" for line in lines)
