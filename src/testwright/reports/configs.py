"""The tables of `kernel configs`, for every report. Their text holds no control characters."""

from collections.abc import Iterator

from testwright.formats.text import safe_line
from testwright.records.configs import Clash, Configs, OptionUse, Usage
from testwright.reports.grids import Grid, Row

Table = tuple[str, list[list[str]]]


def grid(configs: Configs) -> list[Grid]:
    names = [each.option.removeprefix("CONFIG_") for each in configs.depends_on]
    rows = []
    for each in configs.configurations:
        values = [setting.partition("=")[2] for setting in each.values] or ["-"] * len(names)
        rows.append(Row(each.verdict, [each.name, *values, safe_line(each.summary)]))
    heads = ["Configuration", *map(safe_line, names), "Outcome"]
    return [Grid("Configurations", heads, rows)] if rows else []


def tables(configs: Configs) -> Iterator[Table]:
    tried = f"{configs.pairs_tried} of {configs.pairs}"
    what = "pairs of values" if len(configs.depends_on) > 1 else "values"
    rows = [[each.option, ", ".join(each.values), each.why] for each in configs.depends_on]
    yield f"Options that the change depends on: {tried} {what} were tried", rows
    yield "Settings that do not survive", [row for c in configs.clashes for row in clash_rows(c)]
    rare = [each for each in configs.usage.options if not all(each.runs.values())]
    yield "Values that no stored run has tested", [[e.option, _never(e)] for e in rare]


def clash_rows(clash: Clash) -> list[list[str]]:
    if clash.resolved_by is None:
        cure = f"no set of options was found that resolves it: {clash.obstacle}"
    else:
        steps = [f"give up {' '.join(clash.gives_up)}"] if clash.gives_up else []
        steps += [f"set {' '.join(clash.resolved_by)}"] if clash.resolved_by else []
        cure = f"{', and '.join(steps) or 'set it alone'} (verified with the kernel's Kconfig)"
    return [[clash.setting, clash.cause], ["", cure]]


def usage_tables(usage: Usage) -> Iterator[Table]:
    titles = {"never": "Never on", "seldom": "On in one or two runs", "covered": "On in more runs"}
    for standing, title in titles.items():
        rows = [
            [each.option, ", ".join(f"{value} {count}" for value, count in each.runs.items())]
            for each in usage.options
            if each.standing == standing
        ]
        yield f"{title}: {len(rows)}", rows


def _never(use: OptionUse) -> str:
    return ", ".join(value for value, count in use.runs.items() if not count)
