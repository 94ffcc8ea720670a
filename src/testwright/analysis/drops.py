"""Compares a measurement of coverage with an earlier one."""

from collections.abc import Iterator, Mapping

from testwright.analysis.profiles import total
from testwright.records.coverage import METRICS, Drop, FileTally, Metric, Share, Standing, Tally


def find_drops(before: Mapping[str, Standing], after: Mapping[str, FileTally]) -> list[Drop]:
    """In all files together, in each file and in each function, since a gain can hide a loss."""
    drops: list[Drop] = []
    for metric in METRICS:
        excused_in_all = 0
        for file in sorted(before.keys() & after.keys()):
            then, now = before[file], after[file]
            excused_in_file = 0
            for name, part in now.by_function.items():
                if earlier := then.by_function.get(name):
                    steady = then.steady.by_function.get(name, Tally())
                    excused = _excused(metric, earlier, steady, part)
                    drops += _drop(file, name, metric, earlier, part, excused)
                    excused_in_file += excused
            excused = max(excused_in_file, _excused(metric, then, then.steady, now))
            drops += _drop(file, None, metric, then, now, excused)
            excused_in_all += excused
        totals = total(before.values()), total(after.values())
        drops += _drop(None, None, metric, *totals, excused_in_all)
    return sorted(drops, key=lambda drop: (drop.file or "", drop.function or ""))


def _excused(metric: Metric, before: Tally, steady: Tally, after: Tally) -> int:
    """How much of a loss can be put down to what had run only by chance."""
    covered = before.of(metric).covered
    return max(0, covered - max(steady.of(metric).covered, after.of(metric).covered))


def _drop(
    file: str | None,
    function: str | None,
    metric: Metric,
    before: Tally,
    after: Tally,
    excused: int,
) -> Iterator[Drop]:
    then, now = before.of(metric), after.of(metric)
    if _fell(then, Share(covered=now.covered + excused, total=now.total)):
        yield Drop(file=file, function=function, metric=metric, before=then, after=now)


def _fell(before: Share, after: Share) -> bool:
    """Deleting tested code lowers the share, and yet leaves nothing more untested."""
    lower = after.covered * before.total < before.covered * after.total
    return lower and after.total - after.covered > before.total - before.covered
