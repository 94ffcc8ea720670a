"""Programs that wait to be run."""

import heapq
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from testwright.kernel.stress.attempt import Attempt


class Queued(NamedTuple):
    attempt: Attempt
    cost: float
    """In seconds, as far as it is known."""
    worth: float = 0
    varied: int | None = None
    """The call that has a boundary value, if it was made so."""


class Queue:
    """Iterating takes them out: the worthiest first, and else the oldest."""

    def __init__(self) -> None:
        self._heap: list[tuple[float, int, Queued]] = []
        self._order = itertools.count()

    def add(self, queued: Queued) -> None:
        heapq.heappush(self._heap, (-queued.worth, next(self._order), queued))

    def count(self, least_worth: float = 0) -> int:
        return sum(queued.worth >= least_worth for *_, queued in self._heap)

    def __bool__(self) -> bool:
        return bool(self._heap)

    def __iter__(self) -> Iterator[Queued]:
        while self._heap:
            yield heapq.heappop(self._heap)[2]
