"""What a call answers when the same request fails. Its count is no guide to which that is."""

import collections
import errno
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from testwright.kernel.programs.language import show, show_call
from testwright.kernel.programs.program import Program
from testwright.kernel.programs.traits import gives_a_descriptor
from testwright.kernel.sides import Side
from testwright.kernel.stress import differences
from testwright.kernel.stress.attempt import MOST_FAULTS_A_CALL, Attempt, FaultKind, Injection, Run
from testwright.kernel.stress.breakdowns import (
    conditions_of,
)
from testwright.kernel.stress.differences import RESULT, Difference
from testwright.kernel.stress.lab import Lab
from testwright.kernel.stress.record import ProgramWitness
from testwright.kernel.stress.stacks import injection_site
from testwright.kernel.stress.standalone import Expectation, Reproducer

_USUAL = (-errno.ENOMEM, -errno.ENOBUFS, -errno.EIO, -errno.EFAULT)


class Point(NamedTuple):
    """A call into which faults of one kind are injected."""

    program: Program
    call: int
    kind: FaultKind

    def attempt(self, nth: int) -> Attempt:
        return Attempt(self.program, Injection(self.kind, self.call, nth))


Sweep = list[Run]
"""The run with the first fault, with the second, and so on."""


class Mismatch(NamedTuple):
    point: Point
    sweeps: dict[Side, Sweep]
    site: tuple[str, ...]
    counts: dict[Side, int]
    """Of the fault."""
    call: int
    """The one that answers differently."""

    @property
    def runs(self) -> dict[Side, Run]:
        return {side: self.sweeps[side][nth - 1] for side, nth in self.counts.items()}

    def smaller_point(self) -> Point:
        program, faulted, kind = self.point
        kept = sorted({*program.needed_for(faulted), *program.needed_for(self.call)})
        return Point(
            replace(program, calls=tuple(program.calls[i] for i in kept)), kept.index(faulted), kind
        )


def mismatches(point: Point, sweeps: dict[Side, Sweep]) -> Iterator[Mismatch]:
    program, before = point.program, _by_site(sweeps["base"])
    for site, counts in _by_site(sweeps["head"]).items():
        for old, new in (
            zip(before[site], counts, strict=True) if _match(site, counts, before) else ()
        ):
            runs = sweeps["base"][old - 1], sweeps["head"][new - 1]
            for call in range(point.call, len(program.calls)):
                if len({_outcome(program, run, call) for run in runs} - {None}) == 2:
                    yield Mismatch(point, sweeps, site, {"base": old, "head": new}, call)
                    break


def odd_answers(point: Point, sweeps: dict[Side, Sweep]) -> Iterator[int]:
    """Head's faults that have no twin on the base, and end in an error that nothing vouches for."""
    program, before = point.program, _by_site(sweeps["base"])
    usual = {*_USUAL, *(_outcome(program, run, point.call) for run in sweeps["base"])}
    for site, counts in _by_site(sweeps["head"]).items():
        for nth in () if _match(site, counts, before) else counts:
            result = _outcome(program, sweeps["head"][nth - 1], point.call) or 0
            if result < 0 and result not in usual:
                yield nth


def report_mismatch(lab: Lab, mismatch: Mismatch) -> None:
    point, sweeps, site, counts, call = mismatch
    program, runs = point.program, mismatch.runs
    difference = Difference(call, frozenset([RESULT]))
    witness = ProgramWitness(
        symptom="behaviour",
        program=show(program),
        call=show_call(program.calls[call]),
        conditions=conditions_of(point.attempt(counts["head"]), runs["head"].log),
        answers={
            side: differences.describe(program, difference, run) for side, run in runs.items()
        },
        spans=lab.spans_of(runs, point.call),
    )
    naming = [nth for nth, run in enumerate(sweeps["base"], 1) if f" {site[0]}" in run.log]
    reproducer = Reproducer(
        program,
        f"answers as it did before when {witness.conditions}",
        [Expectation(call, _outcome(program, runs["base"], call))],
        injection=Injection(point.kind, point.call, MOST_FAULTS_A_CALL),
        site=(site[0], naming.index(counts["base"]) + 1),
    )
    lab.report(witness, reproducer)


def _match(
    site: tuple[str, ...], counts: list[int], before: dict[tuple[str, ...], list[int]]
) -> bool:
    """With one more request in a function, there is no telling which is which."""
    return bool(site) and len(counts) == len(before.get(site, ()))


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
