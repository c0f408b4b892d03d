"""The tables as they stand. A change here needs a migration in migrations/versions."""

import sqlalchemy as sa

metadata = sa.MetaData()

conversations = sa.Table(
    "subagents_conversations",
    metadata,
    sa.Column("pk", sa.Integer, primary_key=True),
    sa.Column("chat_id", sa.Text, nullable=False),
    sa.Column("scope", sa.Text, nullable=False),
    sa.Column("conversation_id", sa.Text, nullable=False),
    sa.Column("revision", sa.String(32), nullable=False),
    # JSON, because a text column cannot hold every character that a title can.
    sa.Column("title", sa.JSON, nullable=False),
    sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
    sa.Column("size_bytes", sa.BigInteger, nullable=False),
    sa.Column("root", sa.String(64), nullable=False),
    sa.UniqueConstraint("chat_id", "scope", "conversation_id", name="subagents_conversation_key"),
)


def _blobs(name: str) -> sa.Table:
    """Bytes that belong to a conversation, go with it, and are found by their SHA-256."""
    owner = sa.ForeignKey(conversations.c.pk, ondelete="CASCADE")
    return sa.Table(
        name,
        metadata,
        sa.Column("conversation", sa.Integer, owner, primary_key=True),
        sa.Column("sha256", sa.String(64), primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )


parts = _blobs("subagents_parts")
results = _blobs("subagents_results")

memories = sa.Table(
    "subagents_memories",
    metadata,
    sa.Column("owner", sa.Text, primary_key=True),
    sa.Column("agent", sa.Text, primary_key=True),
    sa.Column("notes", sa.JSON, nullable=False),
)
