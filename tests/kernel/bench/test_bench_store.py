from datetime import UTC, datetime, timedelta

from old_databases import old_database_with_a_token

from testwright.config import Settings
from testwright.records.benchmarks import Measurement, Series
from testwright.store import benchmarks
from testwright.store.home import Home
from testwright.store.tokens import TokenStore


def measured(day, value, **other):
    series = {"a/b": Series(unit="ns", values=[value, value])}
    time = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=day)
    known = {"run_id": f"run{day}", "version": "6.12.1", "config": "c", "machine": "m"}
    return Measurement(**known | other, time=time, series=series)


def test_an_older_database_opens_whole_and_keeps_baselines_and_history(either_database):
    home = Home.of(Settings())
    token = old_database_with_a_token(home, "0004")

    first, update = measured(0, 10), measured(1, 11)
    others = [measured(2, 12, version="6.13"), measured(3, 13, config="d")]
    others.append(measured(4, 14, machine="board"))
    for each in (first, first, update, *others):
        benchmarks.record(home.engine, each, 1)
        benchmarks.save_baseline(home.engine, each, 1)
    assert benchmarks.history(home.engine) == [first, update, *others]
    assert benchmarks.baselines(home.engine) == [*reversed(others), update]
    assert TokenStore(home.engine).find(token).name == "ci"
    home.engine.dispose()
