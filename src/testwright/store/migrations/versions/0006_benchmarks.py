"""Add the history and the baselines of benchmarks."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    for table, keys in (
        ("bench_history", ("run_id", "step_number")),
        ("bench_baselines", ("version", "config", "machine")),
    ):
        op.create_table(
            table,
            sa.Column("run_id", sa.String, nullable=False),
            sa.Column("step_number", sa.Integer, nullable=False),
            sa.Column("version", sa.Text, nullable=False),
            sa.Column("config", sa.String, nullable=False),
            sa.Column("machine", sa.Text, nullable=False),
            sa.Column("time", sa.DateTime, nullable=False, index=True),
            sa.Column("commit", sa.String),
            sa.Column("series", sa.Text, nullable=False),
            sa.PrimaryKeyConstraint(*keys),
        )
