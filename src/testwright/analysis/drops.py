"""Compares a measurement of coverage with an earlier one."""

from collections.abc import Iterator, Mapping

from testwright.analysis.profiles import total
from testwright.records.coverage import METRICS, Drop, FileTally, Share, Tally


def find_drops(before: Mapping[str, FileTally], after: Mapping[str, FileTally]) -> list[Drop]:
    """In all files together, in each file and in each function, since a gain can hide a loss."""
    drops = list(_drops(None, None, total(before.values()), total(after.values())))
    for file in sorted(before.keys() & after.keys()):
        drops += _drops(file, None, before[file], after[file])
        earlier = before[file].by_function
        for function, now in after[file].by_function.items():
            if function in earlier:
                drops += _drops(file, function, earlier[function], now)
    return drops


def _drops(file: str | None, function: str | None, before: Tally, after: Tally) -> Iterator[Drop]:
    for metric in METRICS:
        then, now = before.of(metric), after.of(metric)
        if _fell(then, now):
            yield Drop(file=file, function=function, metric=metric, before=then, after=now)


def _fell(before: Share, after: Share) -> bool:
    """Deleting tested code lowers the share, and yet leaves nothing more untested."""
    lower = after.covered * before.total < before.covered * after.total
    return lower and after.total - after.covered > before.total - before.covered
