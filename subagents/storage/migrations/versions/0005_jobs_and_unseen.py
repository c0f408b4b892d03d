"""Background jobs, and which conversations have news that their owner has not seen."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "subagents_unseen",
        sa.Column("conversation", sa.Integer, _conversation(), primary_key=True),
    )
    op.create_table(
        "subagents_jobs",
        sa.Column("id", sa.String(64), primary_key=True),
        sa.Column("conversation", sa.Integer, _conversation(), nullable=False, index=True),
        sa.Column("state", sa.String(16), nullable=False),
        sa.Column("stretch", sa.Integer, nullable=False),
        sa.Column("claimed", sa.Integer, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("changed_at", sa.Double, nullable=False),
        sa.Column("inbox", sa.JSON, nullable=False),
        sa.Column("progress", sa.LargeBinary, nullable=False),
    )


def _conversation() -> sa.ForeignKey:
    return sa.ForeignKey("subagents_conversations.pk", ondelete="CASCADE")
