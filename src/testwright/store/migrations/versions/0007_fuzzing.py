"""Add the corpus of fuzzing, and the progress of its campaigns."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "fuzz_programs",
        sa.Column("architecture", sa.String, primary_key=True),
        sa.Column("file", sa.Text, primary_key=True),
        sa.Column("digest", sa.String, primary_key=True),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("folder", sa.String, nullable=False),
        sa.Column("last_useful", sa.DateTime, nullable=False),
    )
    op.create_table(
        "fuzz_campaigns",
        sa.Column("campaign", sa.String, primary_key=True),
        sa.Column("progress", sa.Text, nullable=False),
    )
