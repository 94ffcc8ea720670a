"""Runs programs in a kernel with kmemleak on, and finds the one that leaks on one side alone."""

import math
from collections.abc import Sequence

import structlog

from testwright.environments import clock
from testwright.kernel.programs.language import show, show_call
from testwright.kernel.sides import Side
from testwright.kernel.stress import kmemleak, wire
from testwright.kernel.stress.attempt import MOST_FAULTS_A_CALL, Attempt, Run
from testwright.kernel.stress.breakdowns import conditions_of, other_than
from testwright.kernel.stress.kmemleak import Leak
from testwright.kernel.stress.lab import Lab
from testwright.kernel.stress.record import ProgramWitness
from testwright.kernel.stress.rig import Rig
from testwright.kernel.stress.shrink import Marked, simpler
from testwright.kernel.stress.standalone import Reproducer

log = structlog.get_logger()

# A stale copy of the pointer, as on a stack, hides the last object that leaked.
_REPEATS = 2
_MOST_CANDIDATES = 12
_MOST_BISECTIONS = 5
_MOST_RESTARTS = 6
_BATCH = 16


def swept(faulted: Sequence[Attempt]) -> list[Attempt]:
    """The same faults, for a kernel with kmemleak on."""
    last = {
        (each.program, each.injection[:2]): each.injection for each in faulted if each.injection
    }
    return [
        Attempt(program, injection._replace(nth=nth))
        for (program, _), injection in last.items()
        for nth in range(1, _with_records(injection.nth) + 1)
    ]


def _with_records(allocations: int) -> int:
    """kmemleak allocates a record for each allocation, and fail-nth counts those too."""
    return 2 * allocations + 2


class LeakHunt:
    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self.left_out = 0
        """Runs for which there was no time."""
        self._rigs: dict[Side, Rig] = {}
        self._found: dict[Side, list[tuple[Leak, Attempt | None]]] = {}
        self.scanned: dict[Side, list[Attempt]] = {}
        """Those for which there was time, less any that ended the guest."""

    def scan(self, side: Side, attempts: Sequence[Attempt], seconds: float = math.inf) -> None:
        """Raises `NoLeakScan`."""
        ran = self._run(side, attempts, seconds)
        self.scanned[side] = list(dict.fromkeys(ran))
        self._found[side] = self._left_by(side, ran)

    def leaks_on(self, side: Side) -> bool:
        return bool(self._found.get(side))

    def conclude(self) -> None:
        for side, found in self._found.items():
            theirs = {leak.signature for leak, _ in self._found.get(other_than(side), [])}
            lone = [pair for pair in found if pair[0].signature not in theirs]
            # What the leaked object points to is reported too, and has no better story.
            if lone := sorted(lone, key=lambda pair: pair[1] is None):
                self._follow_up(side, *lone[0])

    def _leaks(self, side: Side, attempts: Sequence[Attempt]) -> list[tuple[Leak, Attempt | None]]:
        return self._left_by(side, self._run(side, attempts, math.inf))

    def _run(self, side: Side, attempts: Sequence[Attempt], seconds: float) -> list[Attempt]:
        """Returns what the kernel has been through since its last restore."""
        if side not in self._rigs:
            self._rigs[side] = self._lab.boot(side, arguments=[kmemleak.BOOT_ARGUMENT])
        rig, queue = (
            self._rigs[side],
            [each for each in attempts for _ in range(1 if each.injection else _REPEATS)],
        )
        rig.reset()
        done, restarts, deadline = 0, 0, clock.now() + seconds
        while done < len(queue):
            if done and clock.now() > deadline:
                self.left_out = len(queue) - done
                break
            runs = rig.one_batch(
                [each._replace(hasty=True) for each in queue[done : done + _BATCH]], done
            )
            done += len(runs)
            # A restore takes the evidence along, so it all starts again without that one.
            if runs[-1].ends_the_stage:
                queue, done = [each for each in queue if each != queue[done - 1]], 0
                rig.reset()
                if (restarts := restarts + 1) > _MOST_RESTARTS:
                    raise kmemleak.NoLeakScan("too many programs crash the kernel or end a scene")
        return queue[:done]

    def _left_by(self, side: Side, queue: Sequence[Attempt]) -> list[tuple[Leak, Attempt | None]]:
        rig = self._rigs[side]
        log.info("scanning for leaks", side=side, programs=len(queue))
        leaks = kmemleak.scan(rig.machine)
        rig.reset()
        log.info("scanned", side=side, leaks=sorted({leak.function for leak in leaks}))
        tags = (wire.TAG.fullmatch(leak.task) for leak in leaks)
        culprits = [
            queue[int(tag[1])] if tag and int(tag[1]) < len(queue) else None for tag in tags
        ]
        return list(zip(leaks, culprits, strict=True))

    def _follow_up(self, side: Side, leak: Leak, attempt: Attempt | None) -> None:
        lab = self._lab
        lab.progress(f"Minimising a leak in {leak.function}()")
        attempt = attempt or self._bisect(side, leak)
        if attempt:
            leak, attempt = self._smallest(side, leak, attempt)
        if not (attempt and self._report(side, leak, attempt)) and side == "head":
            lab.doubt(
                f"head alone leaked memory from {leak.function}(), but not in a program of its own"
            )

    def _bisect(self, side: Side, leak: Leak) -> Attempt | None:
        """For what a worker or an interrupt allocated, the task's name tells nothing."""
        attempts = self.scanned[side]
        for _ in range(_MOST_BISECTIONS):
            first, second = attempts[: len(attempts) // 2], attempts[len(attempts) // 2 :]
            shows = first and any(
                each.signature == leak.signature for each, _ in self._leaks(side, first)
            )
            attempts = first if shows else second
        return attempts[0] if attempts else None

    def _smallest(self, side: Side, leak: Leak, attempt: Attempt) -> tuple[Leak, Attempt]:
        """In one scan, since each takes seconds."""
        injection = attempt.injection
        marked = Marked(attempt.program, injection.call if injection else None)
        candidates = [
            Attempt(each.program, injection and injection._replace(call=each.call or 0))
            for each in simpler(marked, self._lab.library)[:_MOST_CANDIDATES]
        ]
        found = self._leaks(side, candidates) if candidates else []
        same = [
            (each, cause) for each, cause in found if cause and each.signature == leak.signature
        ]
        return min(same, key=lambda pair: candidates.index(pair[1]), default=(leak, attempt))

    def _report(self, side: Side, leak: Leak, attempt: Attempt) -> bool:
        lab, (program, injection, *_) = self._lab, attempt
        runs: dict[Side, Run] = {side: self._rigs[side].afresh([attempt])[0]}
        witness = ProgramWitness(
            symptom="leak",
            side=side,
            title=f"memory that {leak.function}() allocates is never freed",
            program=show(program),
            call=show_call(program.calls[injection.call if injection else -1]),
            conditions=conditions_of(attempt, runs[side].log),
            report=leak.report,
            spans=lab.spans_of(runs),
        )
        reproducer = Reproducer(
            program,
            f"frees what {leak.function}() allocates",
            injection=injection and injection._replace(nth=_with_records(MOST_FAULTS_A_CALL)),
            leak=leak.function,
        )
        return lab.report(witness, reproducer, arguments=[kmemleak.BOOT_ARGUMENT])
