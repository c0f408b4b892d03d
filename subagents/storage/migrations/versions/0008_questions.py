"""The search index, usage, the access log, shared links and feedback."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

_WORDS = {
    "sqlite": (
        "CREATE VIRTUAL TABLE subagents_words USING fts5(words, tokenize=ascii, detail=none)",
        "CREATE TRIGGER subagents_words_go AFTER DELETE ON subagents_entries"
        " BEGIN DELETE FROM subagents_words WHERE rowid = old.id; END",
    ),
    "postgresql": (
        "CREATE TABLE subagents_words (rowid integer PRIMARY KEY"
        " REFERENCES subagents_entries ON DELETE CASCADE, words tsvector NOT NULL)",
        "CREATE INDEX subagents_words_index ON subagents_words USING gin (words)",
    ),
}


def upgrade() -> None:
    op.create_table("subagents_indexed", _conversation(primary_key=True), *_texts("revision"))
    op.create_table(
        "subagents_entries",
        sa.Column("id", sa.Integer, primary_key=True),
        _conversation(nullable=False, index=True),
        *_texts("item", "stamp"),
        sa.Column("at", sa.Double, nullable=False, index=True),
    )
    for statement in _WORDS[op.get_bind().dialect.name]:
        op.execute(statement)

    op.create_table(
        "subagents_usage",
        sa.Column("id", sa.Integer, primary_key=True),
        *_texts("owner", "item", "conversation_id", "day", "agent", "model"),
        *_amounts(),
        sa.Index("subagents_usage_item", "owner", "item"),
    )
    op.create_table(
        "subagents_usage_days",
        sa.Column("id", sa.Integer, primary_key=True),
        *_texts("owner", "day", "agent", "model"),
        *_amounts(),
        sa.Index("subagents_usage_days_owner", "owner", "day"),
        sa.Index("subagents_usage_days_day", "day"),
    )
    op.create_table(
        "subagents_access",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("at", sa.Double, nullable=False, index=True),
        *_texts("who", "action", "owner", "conversation_id"),
        sa.Column("delegation_id", sa.Text),
        sa.Index("subagents_access_owner", "owner", "at"),
    )
    op.create_table(
        "subagents_shares",
        sa.Column("id", sa.Text, primary_key=True),
        _conversation(nullable=False, index=True),
        sa.Column("terms", sa.JSON, nullable=False),
    )
    op.create_table(
        "subagents_feedback",
        _conversation(primary_key=True),
        sa.Column("item", sa.Text, primary_key=True),
        *_texts("thumb", "day", "agent", "model"),
        sa.Column("note", sa.JSON, nullable=False),
    )


def _conversation(**options: bool) -> sa.Column[int]:
    key = sa.ForeignKey("subagents_conversations.pk", ondelete="CASCADE")
    return sa.Column("conversation", sa.Integer, key, **options)  # type: ignore[arg-type]


def _amounts() -> list[sa.Column[Any]]:
    counts = ["requests", "input_tokens", "cached_tokens", "output_tokens", "unpriced_tokens"]
    counts += ["delegations", "failures"]
    return [
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in counts),
        *(sa.Column(name, sa.Double, nullable=False) for name in ("known_cost", "seconds")),
    ]


def _texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, nullable=False) for name in names]
