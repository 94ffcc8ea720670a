"""The record of runs, their steps and their findings."""

from datetime import UTC, datetime
from typing import Any, Self

import sqlalchemy as sa

from testwright.config import Settings
from testwright.errors import UsageError
from testwright.records.plan import Plan
from testwright.records.run import Failure, Run, RunSummary, Status
from testwright.store import ownership
from testwright.store.database import open_database
from testwright.store.home import Home
from testwright.store.tables import findings, runs, steps

_SEE_LIST = "see `testwright runs list`"


class RunStore:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.engine = open_database(home.database)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.engine.dispose()

    def create(
        self, run_id: str, plan: Plan, prompt: str, settings: Settings, delivery: dict[str, Any]
    ) -> None:
        row = {
            "run_id": run_id,
            # A command line may hold bytes that are no text, which SQLite refuses.
            "prompt": prompt.encode(errors="replace").decode(),
            "status": "running",
            "plan": plan.model_dump(mode="json"),
            "settings": settings.model_dump(mode="json", exclude={"home"}),
            "delivery": delivery,
            "created_at": datetime.now(UTC),
        }
        with self.engine.begin() as connection:
            connection.execute(runs.insert(), row)

    def reopen(self, run_id: str) -> None:
        with self.engine.begin() as connection:
            connection.execute(_update(run_id, status="running", failure=None, completed_at=None))

    def record_step(self, run_id: str, step_number: int, status: Status, **columns: Any) -> None:
        with self.engine.begin() as connection:
            connection.execute(steps.delete().filter_by(run_id=run_id, step_number=step_number))
            connection.execute(
                steps.insert(),
                {"run_id": run_id, "step_number": step_number, "status": status, **columns},
            )

    def complete(self, run_id: str, result: Any) -> None:
        fields = result if isinstance(result, dict) else {}
        by_id = {finding["id"]: finding for finding in fields.get("findings", [])}
        now = datetime.now(UTC)
        with self.engine.begin() as connection:
            connection.execute(
                _update(run_id, status="completed", verdict=fields.get("verdict"), completed_at=now)
            )
            for finding_id, finding in by_id.items():
                connection.execute(
                    findings.insert(),
                    {"finding_id": finding_id, "run_id": run_id, "finding": finding},
                )

    def fail(self, run_id: str, failure: Failure) -> None:
        now = datetime.now(UTC)
        with self.engine.begin() as connection:
            connection.execute(
                _update(run_id, status="failed", failure=failure.model_dump(), completed_at=now)
            )

    def summaries(self) -> list[RunSummary]:
        """Every run, the newest first."""
        columns = [column for column in runs.c if column.name in RunSummary.model_fields]
        with self.engine.connect() as connection:
            rows = connection.execute(sa.select(*columns).order_by(runs.c.created_at.desc())).all()
        return [RunSummary.model_validate(self._as_of_now(row)) for row in rows]

    def get(self, prefix: str) -> Run:
        """The one run whose id starts so."""
        matching = runs.select().where(runs.c.run_id.startswith(prefix, autoescape=True)).limit(2)
        with self.engine.connect() as connection:
            rows = connection.execute(matching).all() if prefix.isalnum() else []
            if not rows:
                raise UsageError(f"there is no run {prefix!r}", _SEE_LIST)
            if len(rows) > 1:
                raise UsageError(f"more than one run starts with {prefix!r}", _SEE_LIST)
            run = self._as_of_now(rows[0])
            begun = connection.execute(steps.select().filter_by(run_id=run["run_id"]))
            recorded = {row.step_number: row._asdict() for row in begun}
        log = [
            step | recorded[step["step_number"]]
            for step in run["plan"]["steps"]
            if step["step_number"] in recorded
        ]
        for step in log:
            if run["interrupted"] and step["status"] == "running":
                step["status"] = "pending"
        return Run.model_validate(run | {"execution_log": log})

    def newest_with_finding(self, finding_id: str) -> Run:
        query = (
            sa.select(runs.c.run_id)
            .join(findings)
            .where(findings.c.finding_id == finding_id)
            .order_by(runs.c.created_at.desc())
        )
        with self.engine.connect() as connection:
            run_id = connection.scalar(query.limit(1)) if finding_id.isprintable() else None
        if run_id is None:
            raise UsageError(
                f"no run has a finding {finding_id!r}", "take the id from `testwright runs show`"
            )
        return self.get(run_id)

    def _as_of_now(self, row: sa.Row[Any]) -> dict[str, Any]:
        run = row._asdict()
        for time in ("created_at", "completed_at"):
            run[time] = run[time] and run[time].replace(tzinfo=UTC)
        folder = self.home.run_folder(row.run_id)
        run["interrupted"] = row.status == "running" and not ownership.is_owned(folder)
        if run["interrupted"]:
            run["status"] = "pending"
        return run


def _update(run_id: str, **columns: Any) -> sa.Update:
    return runs.update().filter_by(run_id=run_id).values(**columns)
