"""Reads the metrics in what a benchmark printed."""

import json
import re
from decimal import Decimal, InvalidOperation
from typing import Any

from testwright.kernel.bench.workload import NAME, UNIT, Benchmark, Metric, compiled
from testwright.records.benchmarks import Series, kind_of

MOST_METRICS = 200
_LINE = re.compile(rf"metric\s+({NAME})\s+(\S+)\s+({UNIT})")
_RANGE = (Decimal("1e-30"), Decimal("1e30"))


class Unreadable(Exception):
    """It completes "The benchmark ..."."""


def read_metrics(benchmark: Benchmark, stdout: bytes, stderr: bytes) -> dict[str, Series]:
    """One sample of each."""
    output, errors = (stream.decode("utf-8-sig", errors="replace") for stream in (stdout, stderr))
    if not benchmark.metrics:
        return _from_lines(output)
    found = {}
    for metric in benchmark.metrics:
        text = _at_path(metric, output) if metric.path else _matched(metric, f"{output}\n{errors}")
        if text is None:
            raise Unreadable(f"does not print its {metric.name}")
        found[metric.name] = _sample(metric.name, text, metric.unit)
    return found


def _from_lines(output: str) -> dict[str, Series]:
    found: dict[str, Series] = {}
    for line in (line for line in output.splitlines() if line.split()[:1] == ["metric"]):
        if not (parts := _LINE.fullmatch(line.strip())):
            raise Unreadable(f"prints {line[:80]!r}, which is not `metric NAME VALUE UNIT`")
        if parts[1] in found:
            raise Unreadable(f"prints the metric {parts[1]} twice")
        if len(found) == MOST_METRICS:
            raise Unreadable(f"prints more than {MOST_METRICS} metrics")
        found[parts[1]] = _sample(*parts.groups())
    if not found:
        raise Unreadable("prints no line `metric NAME VALUE UNIT`")
    return found


def _matched(metric: Metric, text: str) -> str | None:
    found = compiled(metric.pattern).search(text)
    return found[1] if found else None


def _at_path(metric: Metric, output: str) -> str | None:
    """Warnings may stand before and after the document."""
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
    try:
        node: Any = decoder.raw_decode(output, output.index("{"))[0]
        for step in metric.path.split("."):
            node = node[int(step)] if isinstance(node, list) else node[step]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    return node if isinstance(node, str) else None


def _sample(name: str, text: str, unit: str) -> Series:
    try:
        value = Decimal(text)
        if not (value.is_zero() or _RANGE[0] <= value <= _RANGE[1]):
            raise InvalidOperation
    except InvalidOperation:
        raise Unreadable(f"gives {text[:40]!r} for {name}, not a number from 0 to 1e30") from None
    # A time that is printed as 0.012 may have been 4% more or less. A count is exact.
    step = 0 if kind_of(unit) == "resource" else 10.0 ** min(int(value.as_tuple().exponent), 30)
    return Series(unit=unit, values=[abs(float(value))], resolution=step)
