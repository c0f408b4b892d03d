"""Conversations, their parts and their large results."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "subagents_conversations",
        sa.Column("pk", sa.Integer, primary_key=True),
        sa.Column("chat_id", sa.Text, nullable=False),
        sa.Column("scope", sa.Text, nullable=False),
        sa.Column("conversation_id", sa.Text, nullable=False),
        sa.Column("revision", sa.String(32), nullable=False),
        sa.Column("title", sa.JSON, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("size_bytes", sa.BigInteger, nullable=False),
        sa.Column("root", sa.String(64), nullable=False),
        sa.UniqueConstraint(
            "chat_id", "scope", "conversation_id", name="subagents_conversation_key"
        ),
    )
    for name in ("subagents_parts", "subagents_results"):
        owner = sa.ForeignKey("subagents_conversations.pk", ondelete="CASCADE")
        op.create_table(
            name,
            sa.Column("conversation", sa.Integer, owner, primary_key=True),
            sa.Column("sha256", sa.String(64), primary_key=True),
            sa.Column("data", sa.LargeBinary, nullable=False),
        )
