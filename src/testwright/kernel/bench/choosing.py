"""Of the programs that a search tries, picks the few that are worth timing."""

from collections.abc import Sequence
from typing import NamedTuple

from testwright.kernel.programs.program import Program
from testwright.kernel.sides import Side
from testwright.kernel.stress.aim import NEAR_WEIGHT
from testwright.kernel.stress.campaign import Quest
from testwright.kernel.stress.lab import Lab
from testwright.kernel.stress.reached import Reached
from testwright.kernel.stress.search import Outcome, Search

_MOST_PROGRAMS, _MOST_FOR_VARIETY = 16, 6

Block = tuple[Side, int]


class Way(NamedTuple):
    """That of one call through the changed functions."""

    call: str
    succeeds: bool
    blocks: frozenset[Block]


class Chooser:
    def __init__(self, lab: Lab, search: Search, quest: Quest) -> None:
        lab.places = search.places
        self._search, self._quest = search, quest
        self._reached = Reached(lab, quest.meters)
        self._ways: dict[Way, Program] = {}
        """The earliest to take each, since that is most likely an example as it was written."""

    def consider(self, outcomes: Sequence[Outcome]) -> None:
        for outcome in outcomes:
            answers = [answer for run in outcome.runs.values() for answer in run.answers]
            if not outcome.complete or any(answer.blocked for answer in answers):
                continue
            calls = [call.name for call in outcome.program.calls]
            for side, run in outcome.runs.items():
                for index, answer in enumerate(run.answers):
                    if inside := self._search.places[side].inside(answer.blocks):
                        name = calls[index] if index < len(calls) else ""
                        blocks = frozenset((side, block) for block in inside)
                        way = Way(name, answer.result >= 0, blocks)
                        self._ways.setdefault(way, outcome.program)

    def has_enough(self) -> bool:
        self._reached.add_programs(self._search)
        return bool(self._ways) and self._quest.is_covered(self._reached.lines)

    def chosen(self) -> list[Program]:
        places = self._search.places
        weights = {
            (side, block): places[side][block].weight
            for way in self._ways
            for side, block in way.blocks
        }
        # A setting that one of them changes would hold for all after it.
        return sorted(choose(self._ways, weights), key=lambda program: program.changes_settings)


def choose(ways: dict[Way, Program], weights: dict[Block, float]) -> list[Program]:
    """Enough to run all that is near the changed lines, and then some other calls that run them.

    A change may cost one of its callers much, and another next to nothing.
    """
    near = min(NEAR_WEIGHT, max(weights.values(), default=0))
    chosen: list[Program] = []
    seen: set[Block] = set()
    calls: set[str] = set()

    def worth(way: Way) -> tuple[bool, bool, bool, bool, float]:
        own = [block for block in way.blocks if weights[block] >= near]
        other_call = bool(own) and way.succeeds and way.call not in calls
        fresh = max((weights[block] for block in way.blocks - seen), default=0)
        return fresh >= near, other_call, bool(own), way.succeeds, fresh

    while len(chosen) < _MOST_PROGRAMS and (left := [w for w in ways if ways[w] not in chosen]):
        best = max(left, key=worth)
        if not worth(best)[0] and len(chosen) >= _MOST_FOR_VARIETY:
            break
        chosen.append(ways[best])
        for way in (way for way in left if ways[way] == chosen[-1]):
            seen |= way.blocks
            calls.update([way.call] * way.succeeds)
    return chosen
