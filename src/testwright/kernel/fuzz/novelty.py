"""Tells what a run adds to the corpus, and which smaller programs may add the same."""

from collections.abc import Iterator
from dataclasses import replace

from testwright.kernel.programs.program import Program
from testwright.kernel.stress.aim import Places
from testwright.kernel.stress.attempt import Run

_MOST_PATHS = 400


class Paths:
    """The sets of blocks that single calls have taken through the aimed functions.

    A bug often needs two branches at once, each of which some other program has taken already.
    """

    def __init__(self, places: Places) -> None:
        self._places = places
        self._known: set[frozenset[int]] = set()

    def new_in(self, run: Run) -> dict[int, frozenset[int]]:
        """By call."""
        if len(self._known) >= _MOST_PATHS:
            return {}
        taken = (frozenset(self._places.inside(answer.blocks)) for answer in run.answers)
        return {i: path for i, path in enumerate(taken) if path and path not in self._known}

    def add(self, run: Run) -> dict[int, frozenset[int]]:
        new = self.new_in(run)
        self._known.update(new.values())
        return new


def parts_of(program: Program, index: int) -> Iterator[Program]:
    """That call with what it uses, and then with all before it."""
    if index < len(program.calls):
        for kept in dict.fromkeys([tuple(program.needed_for(index)), tuple(range(index + 1))]):
            if len(kept) < len(program.calls):
                yield replace(program, calls=tuple(program.calls[each] for each in kept))
