"""The tables as they stand. A change here needs a migration in migrations/versions."""

import re
from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData()

_UNSAFE = re.compile("[\x00\ud800-\udfff\ufdd0]")
_ESCAPED = re.compile("\ufdd0([0-9a-f]{4})")


class Name(sa.TypeDecorator[str]):
    """Any string. What a text column refuses is written as a noncharacter and its code."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and _UNSAFE.sub(lambda found: f"\ufdd0{ord(found[0]):04x}", value)

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and _ESCAPED.sub(lambda found: chr(int(found[1], 16)), value)


conversations = sa.Table(
    "subagents_conversations",
    metadata,
    sa.Column("pk", sa.Integer, primary_key=True),
    sa.Column("chat_id", Name, nullable=False),
    sa.Column("scope", Name, nullable=False),
    sa.Column("conversation_id", Name, nullable=False),
    sa.Column("revision", sa.String(32), nullable=False),
    # JSON, because a text column cannot hold every character that a title can.
    sa.Column("title", sa.JSON, nullable=False),
    sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
    sa.Column("size_bytes", sa.BigInteger, nullable=False),
    sa.Column("root", sa.String(64), nullable=False),
    sa.UniqueConstraint("chat_id", "scope", "conversation_id", name="subagents_conversation_key"),
    sa.Index("subagents_conversation_activity", "chat_id", "scope", "updated_at", "pk"),
)


def _conversation() -> sa.ForeignKey:
    return sa.ForeignKey(conversations.c.pk, ondelete="CASCADE")


def _blobs(name: str) -> sa.Table:
    """Bytes that belong to a conversation, go with it, and are found by their SHA-256."""
    return sa.Table(
        name,
        metadata,
        sa.Column("conversation", sa.Integer, _conversation(), primary_key=True),
        sa.Column("sha256", sa.String(64), primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )


parts = _blobs("subagents_parts")
results = _blobs("subagents_results")

files = sa.Table(
    "subagents_files",
    metadata,
    sa.Column("conversation", sa.Integer, _conversation(), primary_key=True),
    sa.Column("sha256", sa.String(64), primary_key=True),
    sa.Column("size", sa.BigInteger, nullable=False),
)

file_parts = sa.Table(
    "subagents_file_parts",
    metadata,
    sa.Column("conversation", sa.Integer, _conversation(), primary_key=True),
    sa.Column("sha256", sa.String(64), primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

unseen = sa.Table(
    "subagents_unseen",
    metadata,
    sa.Column("conversation", sa.Integer, _conversation(), primary_key=True),
)

jobs = sa.Table(
    "subagents_jobs",
    metadata,
    sa.Column("id", sa.String(64), primary_key=True),  # its delegation's
    sa.Column("conversation", sa.Integer, _conversation(), nullable=False, index=True),
    sa.Column("state", sa.String(16), nullable=False),
    sa.Column("stretch", sa.Integer, nullable=False),  # Only the latest may write.
    sa.Column("claimed", sa.Integer, nullable=False),  # the last stretch that a process began
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("changed_at", sa.Double, nullable=False),
    sa.Column("inbox", sa.JSON, nullable=False),
    sa.Column("progress", sa.LargeBinary, nullable=False),
)

memories = sa.Table(
    "subagents_memories",
    metadata,
    sa.Column("owner", Name, primary_key=True),
    sa.Column("agent", Name, primary_key=True),
    sa.Column("notes", sa.JSON, nullable=False),
)

leases = sa.Table(
    "subagents_leases",
    metadata,
    sa.Column("process", Name, primary_key=True),
    sa.Column("host", Name, nullable=False),
    sa.Column("pid", sa.BigInteger, nullable=False),
    sa.Column("names", sa.JSON, nullable=False),
    sa.Column("expires", sa.Double, nullable=False),
)

spending = sa.Table(
    "subagents_spending",
    metadata,
    sa.Column("owner", Name, primary_key=True),
    sa.Column("day", sa.String(10), nullable=False),
    sa.Column("replies", sa.BigInteger, nullable=False),
    sa.Column("tokens", sa.BigInteger, nullable=False),
    sa.Column("cost", sa.Double, nullable=False),
)

credentials = sa.Table(
    "subagents_credentials",
    metadata,
    sa.Column("owner", Name, primary_key=True),
    sa.Column("service", Name, primary_key=True),
    sa.Column("data", sa.JSON, nullable=False),
)


def _names(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, Name, nullable=False) for name in names]


# The revision of each conversation that `entries` and `usage` have taken in.
indexed = sa.Table(
    "subagents_indexed",
    metadata,
    sa.Column("conversation", sa.Integer, _conversation(), primary_key=True),
    *_names("revision"),
)

# Each is a message or a record. Its words are in `subagents_words`, which differs by engine.
entries = sa.Table(
    "subagents_entries",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("conversation", sa.Integer, _conversation(), nullable=False, index=True),
    *_names("item", "stamp"),
    sa.Column("at", sa.Double, nullable=False, index=True),
)

COUNTS = (
    *("requests", "input_tokens", "cached_tokens", "output_tokens", "unpriced_tokens"),
    *("delegations", "failures"),
)
AMOUNTS = (*COUNTS, "known_cost", "seconds")


def _amounts() -> list[sa.Column[Any]]:
    kinds = {name: sa.BigInteger if name in COUNTS else sa.Double for name in AMOUNTS}
    return [sa.Column(name, kind, nullable=False) for name, kind in kinds.items()]


usage = sa.Table(
    "subagents_usage",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    *_names("owner", "item", "conversation_id", "day", "agent", "model"),
    *_amounts(),
    sa.Index("subagents_usage_item", "owner", "item"),
)

# Running sums of `usage`, so that a question reads few rows.
usage_days = sa.Table(
    "subagents_usage_days",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    *_names("owner", "day", "agent", "model"),
    *_amounts(),
    sa.Index("subagents_usage_days_owner", "owner", "day"),
    sa.Index("subagents_usage_days_day", "day"),
)

access = sa.Table(
    "subagents_access",
    metadata,
    sa.Column("id", Name, primary_key=True),
    sa.Column("at", sa.Double, nullable=False, index=True),
    *_names("who", "action", "owner", "conversation_id"),
    sa.Column("delegation_id", Name),
    sa.Index("subagents_access_owner", "owner", "at"),
)

shares = sa.Table(
    "subagents_shares",
    metadata,
    sa.Column("id", Name, primary_key=True),  # the hash of its link's token
    sa.Column("conversation", sa.Integer, _conversation(), nullable=False, index=True),
    sa.Column("terms", sa.JSON, nullable=False),
)

feedback = sa.Table(
    "subagents_feedback",
    metadata,
    sa.Column("conversation", sa.Integer, _conversation(), primary_key=True),
    sa.Column("item", Name, primary_key=True),
    *_names("thumb", "day", "agent", "model"),
    sa.Column("note", sa.JSON, nullable=False),
)
