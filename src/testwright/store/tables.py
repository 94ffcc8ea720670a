"""The tables as they are today. A change here needs a migration, and a new `REVISION`."""

import sqlalchemy as sa

REVISION = "0002"

metadata = sa.MetaData()

runs = sa.Table(
    "runs",
    metadata,
    sa.Column("run_id", sa.String, primary_key=True),
    sa.Column("prompt", sa.Text, nullable=False),
    sa.Column("status", sa.String, nullable=False),
    sa.Column("verdict", sa.String),
    sa.Column("plan", sa.JSON, nullable=False),
    sa.Column("settings", sa.JSON, nullable=False),
    sa.Column("delivery", sa.JSON, nullable=False),
    sa.Column("failure", sa.JSON),
    # Times are in UTC.
    sa.Column("created_at", sa.DateTime, nullable=False, index=True),
    sa.Column("completed_at", sa.DateTime),
)

steps = sa.Table(
    "steps",
    metadata,
    sa.Column("run_id", sa.ForeignKey("runs.run_id"), primary_key=True),
    sa.Column("step_number", sa.Integer, primary_key=True),
    sa.Column("status", sa.String, nullable=False),
    sa.Column("output", sa.JSON),
    sa.Column("error", sa.JSON),
    sa.Column("seconds", sa.Float),
)

findings = sa.Table(
    "findings",
    metadata,
    sa.Column("finding_id", sa.String, primary_key=True),
    sa.Column("run_id", sa.ForeignKey("runs.run_id"), primary_key=True),
    sa.Column("finding", sa.JSON, nullable=False),
)

measurements = sa.Table(
    "measurements",
    metadata,
    sa.Column("run_id", sa.ForeignKey("runs.run_id"), primary_key=True),
    # Equal for measurements that can be compared.
    sa.Column("series", sa.String, nullable=False, index=True),
    sa.Column("files", sa.JSON, nullable=False),
)
