"""Finds what the configurations that fail have in common, and those that work do not."""

import itertools
from collections.abc import Mapping, Sequence

Traits = Mapping[str, str | int | None]

_LARGEST_SET = 3
_MOST_SETS = 4


def narrow(failing: Sequence[Traits], working: Sequence[Traits]) -> list[dict[str, str]]:
    """The smallest sets of traits that tell the two apart, in the order of the traits.

    All have the same keys. Numbers may share a range, and None stands for a default.
    """
    shared: dict[str, str] = {}
    rules_out: dict[str, set[int]] = {}
    for name in failing[0] if failing else ():
        values = {each[name] for each in failing}
        if words := _in_words(values):
            others = {n for n, each in enumerate(working) if not _among(each[name], values)}
            if others:
                shared[name], rules_out[name] = words, others

    def suffice(names: Sequence[str]) -> bool:
        return len(set().union(*(rules_out[name] for name in names))) == len(working)

    if not shared or not suffice(list(shared)):
        return []
    # Traits that rule out the same ones would only multiply the sets to try.
    kinds = {frozenset(rules_out[name]): name for name in reversed(shared)}
    distinct = [name for name in shared if name in kinds.values()]
    for size in range(1, _LARGEST_SET + 1):
        sets = filter(suffice, itertools.combinations(shared if size == 1 else distinct, size))
        if found := list(itertools.islice(sets, _MOST_SETS)):
            return [{name: shared[name] for name in names} for names in found]
    for name in reversed(distinct.copy()):
        if suffice(rest := [each for each in distinct if each != name]):
            distinct = rest
    return [{name: shared[name] for name in distinct}]


def _in_words(values: set[str | int | None]) -> str | None:
    """None if they have nothing in common."""
    if len(values) == 1:
        (value,) = values
        return "default" if value is None else str(value)
    span = _span(values)
    return f"{span[0]} to {span[-1]}" if span else None


def _among(value: str | int | None, values: set[str | int | None]) -> bool:
    return value in values or (isinstance(value, int) and value in _span(values))


def _span(values: set[str | int | None]) -> range:
    numbers = [value for value in values if isinstance(value, int)]
    return range(min(numbers), max(numbers) + 1) if len(numbers) == len(values) else range(0)
