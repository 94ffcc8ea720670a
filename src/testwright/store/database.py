"""Opens the SQLite database, and brings its tables up to date."""

import fcntl
import sqlite3
from pathlib import Path

import sqlalchemy as sa

from testwright.errors import InfrastructureError
from testwright.store.tables import REVISION

MIGRATIONS = Path(__file__).with_name("migrations")


def open_database(path: Path) -> sa.Engine:
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(path)),
        # Writers take the lock as they begin, and so wait for each other instead of failing.
        connect_args={"timeout": 30, "isolation_level": "IMMEDIATE"},
    )
    sa.event.listen(engine, "connect", _set_up_connection)
    try:
        # SQLite does not wait when two processes turn WAL on at once, so they take turns.
        with path.with_suffix(".lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            with engine.begin() as connection:
                revision = _revision(connection)
                if revision != REVISION:
                    _migrate(connection, revision, path)
    except sa.exc.DatabaseError as error:
        raise InfrastructureError(
            f"cannot use {path}: {error.orig}", "move it away, or set another TESTWRIGHT_HOME"
        ) from error
    return engine


def _set_up_connection(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA foreign_keys=ON")
    # With WAL, a power cut may then lose the last steps but cannot damage the file.
    connection.execute("PRAGMA synchronous=NORMAL")


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    return revision


def _migrate(connection: sa.Connection, revision: str | None, path: Path) -> None:
    # Alembic is slow to import, and most starts do not need it.
    from alembic import command
    from alembic.config import Config
    from alembic.script import ScriptDirectory

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    if revision and revision not in known:
        raise InfrastructureError(
            f"{path} was written by a newer release of Testwright",
            "upgrade, or set another TESTWRIGHT_HOME",
        )
    connection.exec_driver_sql("PRAGMA journal_mode=WAL")
    # sqlite3 would commit each CREATE alone, and a kill would leave half of the tables.
    connection.exec_driver_sql("BEGIN IMMEDIATE")
    command.upgrade(config, "head")
