"""Finds where the history of a metric changed its level, and where it is heading."""

import itertools
import math
from collections.abc import Iterable, Sequence
from statistics import fmean, linear_regression, median
from typing import NamedTuple

from testwright.analysis import student
from testwright.analysis.slowdowns import offset_for
from testwright.records.benchmarks import ChangePoint, Forecast, Measurement, Point, Trend, kind_of

MOST_POINTS = 200
_RUNS_AHEAD = 5
_LEAST_NOISE = 0.004
_LEAST_STEP = 0.02
# The median gap between two normal values, in standard deviations.
_MEDIAN_GAP = 0.954


class _Piece(NamedTuple):
    start: int
    stop: int
    slopes: bool


def trends(measurements: Iterable[Measurement]) -> list[Trend]:
    """They come oldest first. A metric starts anew when it is measured in another way."""
    found: dict[tuple[str, str, str], tuple[str, str, list[Point]]] = {}
    for each in measurements:
        about = each.model_dump(include={"run_id", "time", "version", "commit"})
        for metric, series in each.series.items():
            key, way = (each.machine, each.config, metric), (series.unit, series.method)
            if found.get(key, ())[:2] != way:
                found[key] = (*way, [])
            found[key][2].append(Point(**about, value=fmean(series.values)))
    result = []
    for (machine, config, metric), (unit, _, points) in sorted(found.items()):
        steps, ahead = analyse([point.value for point in points[-MOST_POINTS:]])
        result.append(
            Trend(
                machine=machine,
                config=config,
                metric=metric,
                kind=kind_of(unit),
                unit=unit,
                points=points[-MOST_POINTS:],
                change_points=steps,
                forecast=ahead,
            )
        )
    return result


def analyse(values: Sequence[float]) -> tuple[list[ChangePoint], Forecast | None]:
    offset = offset_for(values)
    levels = [math.log(value + offset) for value in values]
    gaps = [abs(after - before) for before, after in itertools.pairwise(levels)]
    noise = max(median(gaps or [0]) / _MEDIAN_GAP, _LEAST_NOISE)
    calm = _without_spikes(levels, noise)
    pieces = _pieces(calm, noise)
    steps = []
    for before, after in itertools.pairwise(pieces):
        jump = _fitted(calm, after, after.start) - _fitted(calm, before, after.start)
        if abs(jump) >= _LEAST_STEP:
            steps.append(ChangePoint(index=after.start, change=round(100 * math.expm1(jump), 2)))
    return steps, _forecast(calm, pieces[-1], offset)


def _without_spikes(levels: Sequence[float], noise: float) -> list[float]:
    """One odd run between two others is no change of level."""
    calm = list(levels)
    for index in range(1, len(levels) - 1):
        usual = median(levels[index - 1 : index + 2])
        if abs(levels[index] - usual) > 4 * noise:
            calm[index] = usual
    return calm


def _pieces(levels: Sequence[float], noise: float) -> list[_Piece]:
    """The flat or sloping pieces that fit best, when each one and each slope has a price."""
    price = (3 * math.log(len(levels)) + 6) * noise**2
    best: list[tuple[float, list[_Piece]]] = [(0, [])]
    for stop in range(1, len(levels) + 1):
        total = squares = moment = 0.0
        options = []
        for count, start in enumerate(reversed(range(stop)), 1):
            level = levels[start] - levels[stop - 1]
            total, squares, moment = total + level, squares + level**2, moment + count * level
            flat = squares - total**2 / count
            explained = 0.0
            if count > 3:
                explained = (moment - total * (count + 1) / 2) ** 2 * 12 / (count**3 - count)
            cost = best[start][0] + flat + price - max(explained - price, 0)
            options.append((cost, _Piece(start, stop, explained > price)))
        cost, piece = min(options)
        best.append((cost, [*best[piece.start][1], piece]))
    return best[-1][1]


def _fitted(levels: Sequence[float], piece: _Piece, index: int) -> float:
    own = levels[piece.start : piece.stop]
    if not piece.slopes:
        return fmean(own)
    slope, intercept = linear_regression(range(piece.start, piece.stop), own)
    return intercept + slope * index


def _forecast(levels: Sequence[float], piece: _Piece, offset: float) -> Forecast | None:
    places = range(piece.start, piece.stop)
    count, ahead = len(places), piece.stop - 1 + _RUNS_AHEAD
    if count < 3:
        return None
    first, level = _fitted(levels, piece, piece.start), _fitted(levels, piece, ahead)
    slope = (level - first) / (ahead - piece.start)
    freedom = count - 1 - piece.slopes
    scatter = sum((levels[i] - first - slope * (i - piece.start)) ** 2 for i in places) / freedom
    leverage = 1 / count + piece.slopes * (ahead - fmean(places)) ** 2 * 12 / (count**3 - count)
    margin = student.critical(0.025, freedom) * math.sqrt(scatter * (1 + leverage))
    low, value, high = (
        max(math.exp(min(each, 700)) - offset, 0)
        for each in (level - margin, level, level + margin)
    )
    drift = round(100 * math.expm1(slope), 2)
    return Forecast(runs=_RUNS_AHEAD, value=value, interval=(low, high), drift=drift)
