"""The history of benchmarks, as a table and as a page of plots."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from testwright.records.benchmarks import ChangePoint, Point, Trend
from testwright.reports.benchmarks import level, number
from testwright.reports.pages import render_page

_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 448, 18, 132
# A steady metric must look steady, so the axis spans at least this share of its level.
_LEAST_SPAN = 0.1


def table(trends: Sequence[Trend]) -> list[tuple[str, ...]]:
    rows = [
        (
            each.metric,
            str(len(each.points)),
            level([each.points[-1].value], each.unit),
            _step(each, each.change_points[-1]) if each.change_points else "-",
            _outlook(each) or "-",
        )
        for each in trends
    ]
    return [("METRIC", "RUNS", "LATEST", "LAST CHANGE", "FORECAST"), *rows]


def by_setting(trends: Sequence[Trend]) -> list[tuple[str, list[Trend]]]:
    groups = groupby(trends, lambda each: f"{each.machine}, configuration {each.config}")
    return [(title, list(group)) for title, group in groups]


def render(trends: Sequence[Trend]) -> str:
    groups = [(title, list(map(_plot, group))) for title, group in by_setting(trends)]
    frame = {"left": _LEFT, "right": _RIGHT, "top": _TOP, "bottom": _BOTTOM}
    return render_page("trends.html", groups=groups, **frame)


def _step(trend: Trend, step: ChangePoint) -> str:
    return f"{step.change:+.1f}% at {_name(trend.points[step.index])}"


def _name(point: Point) -> str:
    return point.commit[:12] if point.commit else f"{point.version} (run {point.run_id})"


def _outlook(trend: Trend) -> str:
    if not (ahead := trend.forecast):
        return ""
    low, high = map(number, ahead.interval)
    drift = f", {ahead.drift:+.2f}% a run" * bool(ahead.drift)
    return f"{number(ahead.value)} ({low} to {high}) in {ahead.runs} runs{drift}"


def _plot(trend: Trend) -> dict[str, Any]:
    points, ahead = trend.points, trend.forecast
    values = [point.value for point in points] + list(ahead.interval if ahead else ())
    middle = (max(values) + min(values)) / 2
    reach = max(0.55 * (max(values) - min(values)), _LEAST_SPAN * middle / 2) or 1
    low, high = max(middle - reach, 0), middle + reach
    last = len(points) - 1
    places = max(last + (ahead.runs if ahead else 0), 1)

    def x(place: float) -> float:
        return round(_LEFT + 6 + (_RIGHT - _LEFT - 12) * place / places, 1)

    def y(value: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * (value - low) / (high - low), 1)

    def is_worse(step: ChangePoint) -> bool:
        return (step.change > 0) != (trend.kind == "throughput")

    start = f"{x(last)},{y(points[-1].value)}"
    return {
        "metric": trend.metric,
        "about": f"{trend.unit}; {'more' if trend.kind == 'throughput' else 'less'} is better",
        "ticks": [(y(value), number(value)) for value in (low, (low + high) / 2, high)],
        "dots": [
            (x(index), y(p.value), f"{level([p.value], trend.unit)}: {_name(p)}, {p.time:%Y-%m-%d}")
            for index, p in enumerate(points)
        ],
        "span": [f"{p.time:%Y-%m-%d} {p.version}" for p in (points[0], points[-1])],
        "steps": [
            (x(step.index - 0.5), "regression" if is_worse(step) else "pass", _step(trend, step))
            for step in trend.change_points
        ],
        "cone": ahead and " ".join([start, *(f"{x(places)},{y(v)}" for v in ahead.interval)]),
        "ray": ahead and f"{start} {x(places)},{y(ahead.value)}",
        "outlook": _outlook(trend),
    }
