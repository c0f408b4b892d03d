"""Files, each stored once in its conversation."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table("subagents_files", *_key(), sa.Column("size", sa.BigInteger, nullable=False))
    op.create_table(
        "subagents_file_parts",
        *_key(),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )


def _key() -> tuple[sa.Column[int], sa.Column[str]]:
    conversation = sa.ForeignKey("subagents_conversations.pk", ondelete="CASCADE")
    return (
        sa.Column("conversation", sa.Integer, conversation, primary_key=True),
        sa.Column("sha256", sa.String(64), primary_key=True),
    )
