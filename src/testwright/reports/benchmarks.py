"""The words and the table of a benchmark, for every report."""

from collections.abc import Sequence
from statistics import fmean

from testwright.formats.text import safe_line
from testwright.records.benchmarks import Benchmarks, Comparison, Standing
from testwright.reports.grids import Grid, Row

_VERDICTS: dict[Standing, str] = {
    "slower": "regression",
    "unclear": "inconclusive",
    "faster": "pass",
    "same": "pass",
}
_PREFIXES = ((1e9, "G"), (1e6, "M"))


def number(value: float) -> str:
    size, prefix = next((each for each in _PREFIXES if value >= each[0]), (1, ""))
    value /= size
    return (f"{value:.0f}" if value >= 1000 else f"{value:.4g}") + prefix


def level(values: Sequence[float], unit: str) -> str:
    return safe_line(f"{number(fmean(values))} {unit}")


def effect(comparison: Comparison) -> str:
    low, high = comparison.interval
    return f"{comparison.change:+.1f}% ({low:+.1f} to {high:+.1f})"


def in_words(comparison: Comparison) -> str:
    """Of one that is slower."""
    change = comparison.change
    if comparison.kind == "throughput":
        return f"falls by {100 * change / (100 + change):.1f}%"
    return (
        f"takes {change:.1f}% longer" if comparison.kind == "latency" else f"grows by {change:.1f}%"
    )


def metrics_grid(benchmarks: Benchmarks, limit: int | None) -> list[Grid]:
    """The worst first. With a `limit`, the title says how many are left out."""
    if benchmarks.measured:
        rows = [
            Row(
                "pass",
                [safe_line(name), level(series.values, series.unit), str(len(series.values))],
            )
            for name, series in benchmarks.measured.items()
        ]
        return [Grid("Metrics", ["Metric", "Mean", "Rounds"], rows)]
    order = list(_VERDICTS)
    metrics = sorted(benchmarks.metrics, key=lambda e: (order.index(e.standing), -abs(e.change)))
    rows = [
        Row(
            _VERDICTS[each.standing],
            [
                safe_line(each.metric),
                level(each.base, each.unit),
                level(each.head, each.unit),
                effect(each),
                str(len(each.head)),
                each.severity or ("faster" if each.standing == "faster" else ""),
            ],
        )
        for each in metrics[:limit]
    ]
    title = "Metrics" + f": the {len(rows)} that moved most, of {len(metrics)}" * (
        len(rows) < len(metrics)
    )
    heads = ["Metric", "Base", "Head", "Cost (95% interval)", "Rounds", "Severity"]
    return [Grid(title, heads, rows)] if rows else []
