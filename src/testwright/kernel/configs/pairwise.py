"""A few rows of values in which every two values that can meet do meet."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence

Row = dict[str, str]
Pair = frozenset[tuple[str, str]]
Possible = Callable[[Row], bool]


def pairs_of(row: Mapping[str, str]) -> set[Pair]:
    """The value of a lone option stands for a pair."""
    return set(map(frozenset, itertools.combinations(row.items(), min(2, len(row)) or 1)))


def possible_pairs(values: Mapping[str, Sequence[str]], possible: Possible) -> list[Pair]:
    """Those of the first options first."""
    return [
        frozenset(zip(names, chosen, strict=True))
        for names in itertools.combinations(values, min(2, len(values)) or 1)
        for chosen in itertools.product(*(values[name] for name in names))
        if possible(dict(zip(names, chosen, strict=True)))
    ]


def cover(
    values: Mapping[str, Sequence[str]],
    pairs: Sequence[Pair],
    possible: Possible,
    given: Iterable[Row] = (),
) -> list[Row]:
    """Greedy: each row grows from a pair that none holds yet, not even a `given` one."""
    missing = set(pairs).difference(*map(pairs_of, given))
    rows = []
    for pair in pairs:
        if pair not in missing:
            continue
        row = {name: dict(pair)[name] for name in values if name in dict(pair)}
        for name in values:
            if name not in row:
                row = _extended(row, name, values[name], missing, possible)
        missing -= pairs_of(row) | {pair}
        rows.append(row)
    return rows


def _extended(
    row: Row, name: str, values: Sequence[str], missing: set[Pair], possible: Possible
) -> Row:
    def gain(value: str) -> tuple[int, int]:
        now = len(pairs_of(row | {name: value}) & missing)
        return now, sum((name, value) in pair for pair in missing)

    candidates = (row | {name: value} for value in sorted(values, key=gain, reverse=True))
    return next(filter(possible, candidates), row)
