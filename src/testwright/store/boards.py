"""Who holds each lab board, and how the board has behaved."""

import contextlib
import secrets
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from testwright.records.boards import BoardFacts
from testwright.store.columns import clock
from testwright.store.tables import boards

FAILURES_TO_QUARANTINE = 3
# After that it is worth trying again, so that a short outage needs nobody to end it.
_OUTAGE_SECONDS = 300


class BoardStore:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine
        self._now = clock(engine)

    def all(self) -> list[BoardFacts]:
        """Every board as it was last seen, with its present lease. No lab is asked."""
        return self._read(boards.c.facts.is_not(None))

    def note(self, facts: BoardFacts) -> BoardFacts:
        """Keep what the lab says of a board, and return it with what is known here."""
        self._enter(facts.name)
        self._update(facts.name, facts=facts.model_dump(mode="json"))
        return self._read(boards.c.name == facts.name)[0]

    def find(self, name: str) -> BoardFacts:
        return next(iter(self._read(boards.c.name == name)), BoardFacts(name=name))

    def alias(self, name: str) -> str:
        """The user as which all who share this database acquire the board from a coordinator."""
        self._enter(name)
        with self._engine.connect() as connection:
            return str(connection.scalar(sa.select(boards.c.alias).filter_by(name=name)))

    def acquire(
        self, name: str, holder: str, seconds: float, *, even_quarantined: bool = False
    ) -> str | None:
        """The token of a new lease, if the board is free."""
        self._enter(name)
        token = secrets.token_hex(16)
        sound = sa.true() if even_quarantined else boards.c.failures < FAILURES_TO_QUARANTINE
        lease = {"token": token, "holder": holder, "lease_until": self._now + seconds}
        taken = self._update(name, boards.c.lease_until <= self._now, sound, **lease)
        return token if taken else None

    def renew(self, name: str, token: str, seconds: float) -> bool:
        return self._update(name, self._held(token), lease_until=self._now + seconds)

    def release(self, name: str, token: str) -> None:
        self._update(name, boards.c.token == token, token=None, holder=None, lease_until=0)

    def revoke(self, name: str) -> float:
        """The holder can renew no more. Returns the seconds until it must have stopped."""
        self._update(name, token=None)
        left = sa.select(boards.c.lease_until - self._now).where(boards.c.name == name)
        with self._engine.connect() as connection:
            return max(0.0, float(connection.scalar(left) or 0))

    def abandoned(self) -> list[str]:
        """Those whose last holder never gave them back, and which may still be on."""
        left = sa.select(boards.c.name).where(
            boards.c.holder.is_not(None), boards.c.lease_until <= self._now
        )
        with self._engine.connect() as connection:
            return list(connection.scalars(left))

    def provisioned(self, name: str, token: str) -> None:
        now = datetime.now(UTC)
        self._update(name, self._held(token), failures=0, last_failure=None, last_used=now)

    def failed(self, name: str, token: str, why: str) -> None:
        self._update(name, self._held(token), failures=boards.c.failures + 1, last_failure=why)

    def reached(self, name: str, outage: str | None = None) -> None:
        """Note that its console and switch answer, or else why not."""
        until = self._now + _OUTAGE_SECONDS if outage else 0
        self._update(name, outage=outage, outage_until=until)

    def restore(self, name: str) -> None:
        self._update(name, failures=0, last_failure=None, outage=None, outage_until=0)

    def _held(self, token: str) -> sa.ColumnElement[bool]:
        return (boards.c.token == token) & (boards.c.lease_until > self._now)

    def _enter(self, name: str) -> None:
        alias = f"testwright-{secrets.token_hex(4)}"
        with self._engine.connect() as connection:
            if connection.scalar(sa.select(boards.c.name).filter_by(name=name)):
                return
        with contextlib.suppress(sa.exc.IntegrityError), self._engine.begin() as connection:
            connection.execute(boards.insert().values(name=name, alias=alias))

    def _update(self, name: str, *conditions: sa.ColumnElement[bool], **values: Any) -> bool:
        change = boards.update().where(boards.c.name == name, *conditions).values(values)
        with self._engine.begin() as connection:
            return bool(connection.execute(change).rowcount)

    def _read(self, condition: sa.ColumnElement[bool]) -> list[BoardFacts]:
        query = sa.select(boards, self._now.label("now")).where(condition).order_by(boards.c.name)
        with self._engine.connect() as connection:
            return [_facts(row) for row in connection.execute(query)]


def _facts(row: sa.Row[Any]) -> BoardFacts:
    facts = BoardFacts.model_validate(row.facts or {"name": row.name})
    facts.failures, facts.last_used = row.failures, row.last_used
    if row.failures >= FAILURES_TO_QUARANTINE:
        facts.state = "quarantined"
        facts.reason = f"{row.failures} provisionings failed in a row; the last: {row.last_failure}"
    elif row.lease_until > row.now and facts.usable:
        facts.state, facts.reason = "busy", f"held by {row.holder}"
    elif row.outage_until > row.now and facts.usable:
        facts.state, facts.reason = "offline", row.outage
    return facts
