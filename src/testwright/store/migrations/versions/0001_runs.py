"""Add runs, their steps and their findings."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "runs",
        sa.Column("run_id", sa.String, primary_key=True),
        sa.Column("prompt", sa.Text, nullable=False),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("verdict", sa.String),
        sa.Column("plan", sa.JSON, nullable=False),
        sa.Column("settings", sa.JSON, nullable=False),
        sa.Column("delivery", sa.JSON, nullable=False),
        sa.Column("failure", sa.JSON),
        sa.Column("created_at", sa.DateTime, nullable=False, index=True),
        sa.Column("completed_at", sa.DateTime),
    )
    op.create_table(
        "steps",
        sa.Column("run_id", sa.String, sa.ForeignKey("runs.run_id"), primary_key=True),
        sa.Column("step_number", sa.Integer, primary_key=True),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("output", sa.JSON),
        sa.Column("error", sa.JSON),
        sa.Column("seconds", sa.Float),
    )
    op.create_table(
        "findings",
        sa.Column("finding_id", sa.String, primary_key=True),
        sa.Column("run_id", sa.String, sa.ForeignKey("runs.run_id"), primary_key=True),
        sa.Column("finding", sa.JSON, nullable=False),
    )
