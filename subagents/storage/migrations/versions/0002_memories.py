"""The notes that agents keep for each owner."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "subagents_memories",
        sa.Column("owner", sa.Text, primary_key=True),
        sa.Column("agent", sa.Text, primary_key=True),
        sa.Column("notes", sa.JSON, nullable=False),
    )
