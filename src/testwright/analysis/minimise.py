"""Shrinks an input while it still shows what it showed."""

from collections.abc import Callable, Iterable
from typing import TypeVar

Input = TypeVar("Input")


def minimise(
    start: Input,
    simpler: Callable[[Input], Iterable[Input]],
    still_shows: Callable[[Input], bool],
    attempts: int,
) -> Input:
    """Greedy: take the first simpler input that works, until none does or the attempts run out."""
    best, tried = start, [start]
    while True:
        for candidate in simpler(best):
            if candidate in tried:
                continue
            if len(tried) > attempts:
                return best
            tried.append(candidate)
            if still_shows(candidate):
                best = candidate
                break
        else:
            return best
