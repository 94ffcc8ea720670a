"""Counts a campaign's crashes and hangs, and has the first of each kind minimised."""

import copy
from collections.abc import Sequence

from testwright.kernel.fuzz.record import Progress, Sighting
from testwright.kernel.programs.language import show
from testwright.kernel.stress.breakdowns import Breakdowns, signature_of
from testwright.kernel.stress.lab import Lab
from testwright.kernel.stress.record import Stress
from testwright.kernel.stress.search import Outcome

# A round that keeps the failure costs a restore; for a hang, it also costs the wait.
_SHRINKING_ROUNDS = {"crash": 30, "hang": 6}
_MOST_OLD_MINIMISED = 5


class Sightings:
    def __init__(self, lab: Lab, progress: Progress) -> None:
        self._lab, self._seen = lab, progress.sightings
        self.breakdowns = Breakdowns(lab, _SHRINKING_ROUNDS)
        self.breakdowns.old_news |= {
            signature: each.fault.title for signature, each in self._seen.items() if each.old
        }

    @property
    def reproducers(self) -> int:
        old = sum(each.witness is not None for each in self._seen.values())
        return old + len(self._lab.result.witnesses)

    @property
    def doubts(self) -> list[str]:
        """Of hangs that repeated, but not as a reproducer. Such a crash is a finding of its own."""
        crashes = [each.fault.title for each in self._seen.values() if not each.fault.hang]
        return [text for text in self.breakdowns.doubts if not any(t in text for t in crashes)]

    @property
    def notes(self) -> list[str]:
        return [
            f"Programs make the base fail too: {title}."
            for signature, title in self.breakdowns.old_news.items()
            if title and signature not in self._seen
        ]

    def consider(self, outcomes: Sequence[Outcome]) -> None:
        """A batch ends with its first fault."""
        witnesses, last = self._lab.result.witnesses, outcomes[-1]
        known, fault = len(witnesses), last.runs["head"].fault
        self.breakdowns.consider(outcomes)
        for witness in witnesses[known:]:
            # Two bugs in one function are two findings.
            witness.group = signature_of(witness.fault) if witness.fault else ""
            if witness.side == "head" and witness.fault and not fault:
                sighting = Sighting(fault=witness.fault, program=witness.program, times=1)
                self._seen.setdefault(witness.group, sighting).explained = True
        if not fault:
            return
        signature = signature_of(fault)
        sighting = self._seen.setdefault(
            signature, Sighting(fault=fault, program=show(last.program))
        )
        sighting.times += 1
        sighting.explained |= any(each.side == "head" for each in witnesses[known:]) or any(
            each.side == "head" and each.group == signature for each in witnesses
        )
        if signature in self.breakdowns.old_news and not (sighting.old or sighting.explained):
            sighting.old = True
            if sum(each.old for each in self._seen.values()) <= _MOST_OLD_MINIMISED:
                alone = _head_alone(self._lab)
                Breakdowns(alone, _SHRINKING_ROUNDS).consider(
                    [Outcome(each.attempt, {"head": each.runs["head"]}) for each in outcomes]
                )
                sighting.witness = next(iter(alone.result.witnesses), None)
        sighting.old &= not sighting.explained


def _head_alone(lab: Lab) -> Lab:
    alone = copy.copy(lab)
    alone.sides, alone.rigs = ["head"], {"head": lab.rigs["head"]}
    alone.result = Stress(seed=lab.result.seed)
    return alone
