"""Add lab boards, with their leases and their health."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "boards",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("alias", sa.String, nullable=False),
        sa.Column("facts", sa.JSON),
        sa.Column("token", sa.String),
        sa.Column("holder", sa.Text),
        sa.Column("lease_until", sa.Double, nullable=False, server_default="0"),
        sa.Column("failures", sa.Integer, nullable=False, server_default="0"),
        sa.Column("last_failure", sa.Text),
        sa.Column("outage", sa.Text),
        sa.Column("outage_until", sa.Double, nullable=False, server_default="0"),
        sa.Column("last_used", sa.DateTime),
    )
