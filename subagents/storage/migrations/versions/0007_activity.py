"""Finds an owner's latest conversations without reading the others."""

from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    columns = ["chat_id", "scope", "updated_at", "pk"]
    op.create_index("subagents_conversation_activity", "subagents_conversations", columns)
