"""Add the history of coverage."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "measurements",
        sa.Column("run_id", sa.String, sa.ForeignKey("runs.run_id"), primary_key=True),
        sa.Column("series", sa.String, nullable=False, index=True),
        sa.Column("files", sa.JSON, nullable=False),
    )
