"""The store, as shinychat and a user of the library see it."""

import builtins

from shinychat.types import (
    ConversationMeta,
    ConversationPartition,
    ConversationRecord,
    ConversationStore,
)

from ._database import Database
from ._open import open_database
from ._tables import Tables


def open_store(url: str) -> "SqlStore":
    """Open a store for shinychat conversations, creating or migrating its tables.

    Call it once, when the app starts, and share the store between sessions.

    Args:
        url: `sqlite:///path/to/file.db` or `postgresql://user:password@host/database`.

    Raises:
        StoreError: The store cannot be used. The message says why.

    Example:
        >>> Chat("chat", client=lead, history=HistoryOptions(store=open_store("sqlite:///chats.db")))
    """
    return SqlStore(open_database(url))


class SqlStore(ConversationStore):
    """What `open_store` returns: a shinychat store that sessions and processes can share."""

    def __init__(self, database: Database) -> None:
        self._tables = Tables(database)

    def __subagents_tables__(self) -> Tables:
        """How `subagents` finds what this store can do beyond shinychat's own. Not public."""
        return self._tables

    def close(self) -> None:
        """Finish the writes under way, and close the connections."""
        self._tables.close()

    async def list(self, partition: ConversationPartition) -> builtins.list[ConversationMeta]:
        """One owner's conversations in one chat, newest first."""
        return await self._tables.list_conversations(partition)

    async def get(
        self, partition: ConversationPartition, conv_id: str
    ) -> ConversationRecord | None:
        """A conversation, or None if there is no such one."""
        found = await self._tables.get_with_revision(partition, conv_id)
        return found[0] if found else None

    async def put(self, partition: ConversationPartition, record: ConversationRecord) -> None:
        """Store a conversation in place of whatever has its id."""
        await self._tables.put(partition, record)

    async def delete(self, partition: ConversationPartition, conv_id: str) -> None:
        """Delete a conversation with its large results."""
        await self._tables.delete(partition, conv_id)
