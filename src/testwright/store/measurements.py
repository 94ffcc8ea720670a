"""The history of coverage."""

from collections.abc import Mapping
from typing import NamedTuple

import sqlalchemy as sa

from testwright.records.coverage import Standing
from testwright.store.tables import measurements, runs


class Measurement(NamedTuple):
    run_id: str
    files: dict[str, Standing]


def record(engine: sa.Engine, run_id: str, series: str, files: Mapping[str, Standing]) -> None:
    """A step may run twice, and then replaces what it recorded."""
    plain = {file: tally.model_dump() for file, tally in files.items()}
    with engine.begin() as connection:
        connection.execute(measurements.delete().filter_by(run_id=run_id))
        connection.execute(
            measurements.insert(), {"run_id": run_id, "series": series, "files": plain}
        )


def previous(engine: sa.Engine, run_id: str, series: str) -> Measurement | None:
    """The last of the series among the runs that began before this one."""
    began = sa.select(runs.c.created_at).filter_by(run_id=run_id).scalar_subquery()
    query = (
        sa.select(measurements.c.run_id, measurements.c.files)
        .join(runs)
        .where(measurements.c.series == series, runs.c.created_at < began.correlate(None))
        .order_by(runs.c.created_at.desc())
    )
    with engine.connect() as connection:
        row = connection.execute(query.limit(1)).first()
    if row is None:
        return None
    files = {file: Standing.model_validate(tally) for file, tally in row.files.items()}
    return Measurement(row.run_id, files)
