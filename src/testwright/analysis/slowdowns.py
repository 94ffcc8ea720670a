"""Decides from two kernels' samples which metrics have become worse."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean, variance
from typing import NamedTuple

from testwright.analysis import student
from testwright.records.benchmarks import Clock, Comparison, Series, Severity, Standing, kind_of

FEWEST_FOR_AN_ALARM = 6
"""Samples a side. With fewer, a metric that has two levels could keep to one on each by luck."""
RISK = 0.01
"""Of any false alarm among all the metrics, each time that they are judged."""
# How far two good builds of nearly one source lie apart. No number of samples takes that away.
_BUILD_SPREAD: dict[Clock, float] = {"instructions": 0.003, "time": 0.01}
_SEVERITIES: tuple[tuple[float, Severity], ...] = ((100, "critical"), (25, "high"), (10, "medium"))
_LARGEST_LOGARITHM = 30


class _Effect(NamedTuple):
    size: float
    """The logarithm of head's cost over base's."""
    error: float
    freedom: float


def compare(
    base: Mapping[str, Series], head: Mapping[str, Series], threshold: float, clock: Clock
) -> list[Comparison]:
    """Of the metrics that both have two samples of, measured alike. `threshold` is in percent."""
    effects = {
        name: _effect(base[name], series, _BUILD_SPREAD[clock])
        for name, series in head.items()
        if name in base and _are_comparable(base[name], series)
    }
    chances = [student.tail(abs(size) / error, df) for size, error, df in effects.values()]
    comparisons = []
    for (name, effect), p_value in zip(effects.items(), holm(chances), strict=True):
        margin = student.critical(0.025, effect.freedom) * effect.error
        change, high = round(_percent(effect.size), 9), _percent(effect.size + margin)
        before, after = base[name].values, head[name].values
        standing: Standing = "same" if high < threshold else "unclear"
        if p_value < RISK and max(change, _percent(-effect.size)) >= threshold:
            standing = "slower" if change > 0 else "faster"
            if min(len(before), len(after)) < FEWEST_FOR_AN_ALARM:
                standing = "unclear"
        comparisons.append(
            Comparison(
                metric=name,
                kind=kind_of(head[name].unit),
                unit=head[name].unit,
                base=before,
                head=after,
                change=round(change, 2),
                interval=(round(_percent(effect.size - margin), 2), round(high, 2)),
                p_value=p_value,
                standing=standing,
                severity=severity_of(change) if standing == "slower" else None,
            )
        )
    return comparisons


def severity_of(change: float) -> Severity:
    return next((name for least, name in _SEVERITIES if change >= least), "low")


def holm(p_values: Sequence[float]) -> list[float]:
    """Corrected for their number, by Holm's method."""
    corrected, highest = list(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[index]))
        corrected[index] = highest
    return corrected


def offset_for(values: Sequence[float], step: float = 1) -> float:
    """What to add to them all before logarithms are taken: a count can be zero."""
    return 0 if all(values) else min(filter(None, values), default=step)


def _are_comparable(base: Series, head: Series) -> bool:
    enough = min(len(base.values), len(head.values)) >= 2
    return enough and (base.unit, base.method) == (head.unit, head.method)


def _effect(base: Series, head: Series, build_spread: float) -> _Effect:
    """Welch's, on logarithms, with a floor under the error: samples may all be equal."""
    offset = offset_for(base.values + head.values, base.resolution or 1)
    means, squared_error, doubt = [], build_spread**2, 0.0
    for series in (base, head):
        logarithms = [math.log(value + offset) for value in series.values]
        scatter = variance(logarithms) / len(logarithms)
        rounding = min(series.resolution / 2 / (fmean(series.values) + offset), 1)
        means.append(fmean(logarithms))
        squared_error += scatter + rounding**2
        doubt += scatter**2 / (len(logarithms) - 1)
    size = (means[1] - means[0]) * (-1 if kind_of(head.unit) == "throughput" else 1)
    freedom = squared_error**2 / doubt if doubt else math.inf
    return _Effect(size, math.sqrt(squared_error), freedom)


def _percent(logarithm: float) -> float:
    return 100 * math.expm1(min(logarithm, _LARGEST_LOGARITHM))
