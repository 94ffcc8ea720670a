"""`kernel baselines` and `kernel trends`."""

from collections.abc import Callable, Sequence
from pathlib import Path

import sqlalchemy as sa

from testwright.analysis.trends import trends as trends_of
from testwright.cli.display import local_time, one_line, print_json, print_table
from testwright.cli.outputs import check_targets, write_file, writing
from testwright.config import load_settings
from testwright.errors import UsageError
from testwright.records.benchmarks import Measurement
from testwright.reports import trends as report
from testwright.store import benchmarks
from testwright.store.home import Home


def baselines(*, json_output: bool) -> None:
    stored = _read(benchmarks.baselines)
    if json_output:
        print_json({"baselines": [each.model_dump(mode="json") for each in stored]})
    elif stored:
        rows = [
            (
                *(each.version, each.config, each.machine, (each.commit or "-")[:12]),
                *(str(len(each.series)), local_time(each.time), each.run_id),
            )
            for each in stored
        ]
        print_table([("VERSION", "CONFIG", "MACHINE", "COMMIT", "METRICS", "STORED", "RUN"), *rows])
    else:
        print("There are no baselines yet. `kernel bench TREE --save-baseline` stores one.")


def trends(parts: Sequence[str], html: Path | None, *, json_output: bool) -> None:
    check_targets({"html": html}, {})
    history = _read(benchmarks.history)
    for part in parts:
        if not any(part in name for each in history for name in each.series):
            raise UsageError(f"no metric's name holds {part!r}", "`kernel trends` lists them all")
    for each in history if parts else ():
        each.series = {n: s for n, s in each.series.items() if any(part in n for part in parts)}
    found = trends_of(history)
    if html:
        with writing("html", html):
            write_file(html, report.render(found).encode())
    if json_output:
        print_json({"trends": [each.model_dump(mode="json") for each in found]})
    elif not found:
        print("Nothing has been measured yet. Each `kernel bench` adds to the history.")
    for title, group in [] if json_output else report.by_setting(found):
        print(one_line(title))
        print_table(report.table(group))


def _read(query: Callable[[sa.Engine], list[Measurement]]) -> list[Measurement]:
    engine = Home.of(load_settings()).engine
    try:
        return query(engine)
    finally:
        engine.dispose()
