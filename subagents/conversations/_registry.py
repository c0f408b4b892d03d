"""Opens a conversation by its owner and id, and sees to it that each has one writer."""

from functools import partial
from weakref import WeakValueDictionary

from shinychat.types import ConversationPartition, ConversationStore

from ..agents import LiveWork
from ._stored import StoredConversation
from ._writer import Writer


class Registry:
    def __init__(self) -> None:
        # A writer goes when no tab has its conversation open, and no write is queued.
        self._writers: WeakValueDictionary[object, Writer] = WeakValueDictionary()

    def open(
        self, store: ConversationStore, partition: ConversationPartition, id: str, work: LiveWork
    ) -> StoredConversation:
        """The partition names the owner. Opening reads nothing, and runs nothing."""
        return StoredConversation(id, work, partial(self._writer_for, store, partition))

    def _writer_for(
        self, store: ConversationStore, partition: ConversationPartition, conversation_id: str
    ) -> Writer:
        key = (id(store), partition, conversation_id)
        return self._writers.setdefault(key, Writer(store, partition, conversation_id))


registry = Registry()
