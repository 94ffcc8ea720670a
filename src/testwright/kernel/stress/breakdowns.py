"""From a crash or hang in a batch to the smallest program that repeats it on one side alone."""

import collections
from collections.abc import Mapping, Sequence
from dataclasses import replace

from testwright.kernel.generate.trial import Fault
from testwright.kernel.programs.language import show, show_call
from testwright.kernel.sides import SIDES, Side
from testwright.kernel.stress.attempt import Attempt, Run
from testwright.kernel.stress.lab import Lab
from testwright.kernel.stress.record import ProgramWitness
from testwright.kernel.stress.search import Outcome
from testwright.kernel.stress.shrink import Marked, shrunk
from testwright.kernel.stress.stacks import injection_site
from testwright.kernel.stress.standalone import Reproducer

WHAT_FAILS = {"slab": "allocation", "page": "page allocation", "io": "block request"}
SLOW_CALL = Fault(hang=True, title="", console="", state="")
"""Not yet known to be a hang."""
_SHRINKING_ROUNDS = {"crash": 4, "hang": 1}
_CRASHES_A_ROUND = 4
_TRIES_A_SIGNATURE = 2
_SURVIVED = ("warning", "ubsan")
# A kernel makes some allocations only once, so the count of one differs from run to run.
_DRIFT = 6


def signature_of(fault: Fault) -> str:
    return fault.crash.coarse_signature if fault.crash and not fault.hang else "hang"


def other_than(side: Side) -> Side:
    return SIDES[side == "base"]


class Breakdowns:
    def __init__(self, lab: Lab, shrinking_rounds: Mapping[str, int] = _SHRINKING_ROUNDS) -> None:
        self._lab, self._shrinking_rounds = lab, shrinking_rounds
        self._tries: collections.Counter[tuple[Side, str, frozenset[str]]] = collections.Counter()
        self.old_news: dict[str, str] = {}
        """Titles by signature, of what the base does too."""
        self.cures: list[Attempt] = []
        """What the base alone does not survive."""
        self._unrepeated: list[Fault] = []

    @property
    def doubts(self) -> list[str]:
        """Only at the end is it known what the base never did."""
        return [
            f"head alone reported {fault.title or 'a hang'}, which does not repeat"
            for fault in self._unrepeated
            if not self._is_old_news(fault)
        ]

    def consider(self, outcomes: Sequence[Outcome]) -> None:
        """A batch ends with its first fault."""
        last = outcomes[-1]
        faults = {side: run.fault for side, run in last.runs.items() if run.fault}
        if len(faults) == 2:
            self._note_both(faults["base"], faults["head"])
        for side, fault in faults.items():
            self.follow_up(side, [each.attempt for each in outcomes], fault)
        for outcome in outcomes:
            slow = [side for side, run in outcome.runs.items() if run.status == "slow"]
            if len(slow) == 1 and any(outcome.spans.values()):
                self.follow_up(slow[0], [outcome.attempt], SLOW_CALL)

    def follow_up(self, side: Side, attempts: Sequence[Attempt], fault: Fault) -> None:
        """`attempts` are what ran before it, the likeliest cause last."""
        lab, signature = self._lab, signature_of(fault)
        # Hangs have no stack to tell them apart by, and a harmless one must not hide the next.
        names = frozenset(call.name for call in attempts[-1].program.calls if fault.hang)
        self._tries[side, signature, names] += 1
        if (
            self._is_old_news(fault)
            or self._tries[side, signature, names] > _TRIES_A_SIGNATURE
            or any(
                w.side == side and w.fault and signature_of(w.fault) == signature
                for w in lab.result.witnesses
            )
        ):
            return
        lab.progress(f"Confirming on {side}: {fault.title or 'a slow call'}")
        found = self._culprit(side, attempts, alone=fault.hang)
        if found and lab.has_base(found[0].program):
            if both := self._shows(other_than(side), found[0]):
                self._note_both(*((both[1], fault) if side == "head" else (fault, both[1])))
                return
        elif found and side == "base":
            return
        works = found and self._report(side, *found)
        if not works and side == "head" and (found or not fault.hang):
            self._unrepeated.append(fault)

    def _is_old_news(self, fault: Fault) -> bool:
        return not fault.hang and signature_of(fault) in self.old_news

    def _note_both(self, base: Fault, head: Fault) -> None:
        self.old_news |= {signature_of(each): each.title for each in (base, head)}
        kinds = [each.crash and each.crash.kind for each in (base, head)]
        if kinds[0] in _SURVIVED and kinds[1] not in _SURVIVED:
            self._lab.doubt(f"where the base only warns, head ends in: {head.title}")

    def _culprit(
        self, side: Side, attempts: Sequence[Attempt], *, alone: bool
    ) -> tuple[Attempt, Fault] | None:
        """What is left to RCU or to a worker goes wrong while a later program runs."""
        rig = self._lab.rigs[side]
        if (found := self._shows(side, attempts[-1])) or alone or len(attempts) == 1:
            return found
        if not rig.afresh(attempts)[-1].fault:
            return None
        while len(attempts) > 1:
            halves = attempts[len(attempts) // 2 :], attempts[: len(attempts) // 2]
            if not (half := next((each for each in halves if rig.afresh(each)[-1].fault), None)):
                break
            attempts = half
        calls = tuple(call for attempt in attempts for call in attempt.program.calls)
        joined = replace(attempts[-1].program, calls=calls)
        if len(attempts) == 1:
            return self._shows(side, attempts[0])
        return self._shows(side, Attempt(joined)) if self._lab.library.fits(joined) else None

    def _shows(self, side: Side, attempt: Attempt) -> tuple[Attempt, Fault] | None:
        attempts = _sweep(attempt)
        runs = self._lab.rigs[side].afresh(attempts)
        return (attempts[len(runs) - 1], runs[-1].fault) if runs[-1].fault else None

    def _report(self, side: Side, attempt: Attempt, fault: Fault) -> bool:
        lab, symptom = self._lab, "hang" if fault.hang else "crash"
        lab.progress(f"Minimising: {fault.title}")
        injection = attempt.injection

        def attempt_of(marked: Marked) -> Attempt:
            moved = injection and injection._replace(call=marked.call or 0)
            return Attempt(marked.program, moved)

        def first_showing(candidates: Sequence[Marked]) -> int | None:
            tries = [
                (i, each)
                for i, marked in enumerate(candidates)
                for each in _sweep(attempt_of(marked))
            ]
            # A smaller program often crashes too, but somewhere else.
            for _ in range(_CRASHES_A_ROUND):
                runs = lab.rigs[side].afresh([each for _, each in tries])
                index, last = tries[len(runs) - 1][0], runs[-1].fault
                if last and signature_of(last) == signature_of(fault):
                    return index
                tries = [each for each in tries if each[0] > index]
                if not (last and tries) or last.hang:
                    break
            return None

        start = Marked(attempt.program, injection.call if injection else None)
        small = shrunk(start, lab.library, first_showing, self._shrinking_rounds[symptom])
        if small != start and (again := self._shows(side, attempt_of(small))):
            attempt, fault = again
        program, injection = attempt.program, attempt.injection
        # The side that survives shows which changed functions are on the way.
        runs: dict[Side, Run] = {
            each: lab.rigs[each].afresh([attempt])[0] for each in lab.sides if each != side
        }
        witness = ProgramWitness(
            symptom="hang" if fault.hang else "crash",
            side=side,
            title=fault.title,
            program=show(program),
            call=show_call(program.calls[injection.call if injection else -1]),
            conditions=conditions_of(attempt, next((run.log for run in runs.values()), "")),
            fault=fault,
            spans=lab.spans_of(runs),
        )
        reproducer = Reproducer(
            program,
            f"does not end in: {fault.title}",
            injection=injection and injection._replace(nth=injection.nth + _DRIFT),
        )
        works = lab.report(witness, reproducer)
        self.cures += _sweep(attempt) * (works and side == "base")
        return works


def conditions_of(attempt: Attempt, log: str) -> str:
    if not attempt.injection:
        return ""
    kind, call, nth = attempt.injection
    where = "".join(f" (in {name}())" for name in injection_site(log)[:1])
    return f"{WHAT_FAILS[kind]} {nth} of {attempt.program.calls[call].name}() fails{where}"


def _sweep(attempt: Attempt) -> list[Attempt]:
    injection = attempt.injection
    if not injection:
        return [Attempt(attempt.program)]
    counts = range(max(injection.nth - _DRIFT, 1), injection.nth + _DRIFT + 1)
    return [Attempt(attempt.program, injection._replace(nth=nth)) for nth in counts]
