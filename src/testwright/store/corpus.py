"""The programs that fuzzing has found worth keeping, and how far each campaign has come."""

import hashlib
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from typing import NamedTuple

import sqlalchemy as sa

from testwright.store.failures import insert
from testwright.store.tables import fuzz_campaigns as campaigns
from testwright.store.tables import fuzz_programs as programs

MOST_A_FILE = 1000


class Stored(NamedTuple):
    text: str
    folder: str


class CorpusStore:
    def __init__(self, engine: sa.Engine, architecture: str) -> None:
        self._engine, self._architecture = engine, architecture

    def programs(self, files: Collection[str], most: int) -> list[Stored]:
        """Those that ran code of these source files, the most lately useful first."""
        query = (
            sa.select(programs.c.text, programs.c.folder)
            .where(programs.c.architecture == self._architecture, programs.c.file.in_(files))
            .order_by(programs.c.last_useful.desc(), programs.c.digest)
        )
        with self._engine.connect() as connection:
            return list(
                dict.fromkeys(Stored(*row) for row in connection.execute(query.limit(most)))
            )

    def save(
        self, campaign: str, progress: str, useful: Mapping[Stored, Collection[str]] = {}
    ) -> None:
        """All or nothing. `useful` has the files in which each program entered new code."""
        now = datetime.now(UTC)
        rows = [
            {
                "architecture": self._architecture,
                "file": file,
                "digest": hashlib.sha256(ascii(tuple(each)).encode()).hexdigest()[:32],
                "last_useful": now,
                **each._asdict(),
            }
            for each, files in useful.items()
            for file in files
        ]
        keep = insert(self._engine, programs).on_conflict_do_update(
            index_elements=["architecture", "file", "digest"], set_={"last_useful": now}
        )
        note = insert(self._engine, campaigns).on_conflict_do_update(
            index_elements=["campaign"], set_={"progress": progress}
        )
        with self._engine.begin() as connection:
            connection.execute(note, {"campaign": campaign, "progress": progress})
            if rows:
                connection.execute(keep, rows)
            for file in sorted({file for files in useful.values() for file in files}):
                own = (programs.c.architecture == self._architecture) & (programs.c.file == file)
                latest = sa.select(programs.c.digest).where(own).limit(MOST_A_FILE)
                latest = latest.order_by(programs.c.last_useful.desc(), programs.c.digest)
                kept = programs.c.digest.in_(latest.correlate(None))
                connection.execute(programs.delete().where(own, ~kept))

    def progress(self, campaign: str) -> str | None:
        with self._engine.connect() as connection:
            row = connection.execute(campaigns.select().filter_by(campaign=campaign)).first()
        return str(row.progress) if row else None

    def forget(self, campaign: str) -> None:
        """Its progress. Its programs stay."""
        with self._engine.begin() as connection:
            connection.execute(campaigns.delete().filter_by(campaign=campaign))
