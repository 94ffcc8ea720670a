from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from testwright.config import Settings
from testwright.errors import InfrastructureError, UsageError
from testwright.records.plan import Plan, Step
from testwright.store import tables
from testwright.store.home import Home
from testwright.store.runs import RunStore


@pytest.fixture
def home(private_home):
    return Home(private_home)


def test_migrations_match_the_tables(home):
    with RunStore(home) as store, store.engine.connect() as connection:
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, tables.metadata) == []
        assert context.get_current_revision() == tables.REVISION
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"


def test_many_open_a_new_database_at_once(home):
    def count_runs(_):
        with RunStore(home) as store:
            return len(store.summaries())

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(count_runs, range(6))) == [0] * 6


def test_failed_migration_leaves_no_table(home, monkeypatch):
    from alembic import op

    create_table = op.create_table

    def fail_on_the_last(name, *columns):
        assert name != "findings"
        create_table(name, *columns)

    with monkeypatch.context() as patch, pytest.raises(AssertionError):
        patch.setattr(op, "create_table", fail_on_the_last)
        RunStore(home)
    with RunStore(home) as store:
        assert store.summaries() == []


def test_newer_database_is_refused(home):
    with RunStore(home) as store, store.engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = 'future'")
    with pytest.raises(InfrastructureError, match="newer release"):
        RunStore(home)


def test_damaged_database_is_refused_and_kept(home):
    home.database.write_text("no database" * 100)
    with pytest.raises(InfrastructureError, match="not a database"):
        RunStore(home)
    assert home.database.read_text() == "no database" * 100


def test_runs_are_found_by_prefix_and_by_finding(home):
    plan = Plan(steps=[Step(step_number=1, tool="t")])
    with RunStore(home) as store:
        for run_id, findings in [("ab2", [{"id": "f"}]), ("ab1", [{"id": "f"}] * 2), ("c", [])]:
            store.create(run_id, plan, "", Settings(), {})
            store.complete(run_id, {"findings": findings})
        assert [run.run_id for run in store.summaries()] == ["c", "ab1", "ab2"]
        assert store.newest_with_finding("f").run_id == "ab1"
        with pytest.raises(UsageError, match="more than one"):
            store.get("ab")
        with pytest.raises(UsageError, match="no run"):
            store.get("")
