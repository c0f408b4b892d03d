"""The runtime's store of large results, for the work that one tab starts."""

from weakref import WeakValueDictionary

from ..conversations import StoredConversation
from ..records import DelegationRecord
from ..runtime import Kept
from ._tab import Tab


class TabResults:
    """It outlasts the tab, as that work may."""

    def __init__(self, tab: Tab) -> None:
        self._tab = tab
        self._entered: WeakValueDictionary[str, StoredConversation] = WeakValueDictionary()

    def note(self, conversation: StoredConversation) -> None:
        self._entered[conversation.id] = conversation

    async def keep(self, conversation_id: str, holder: DelegationRecord) -> Kept | None:
        conversation = self.find(conversation_id)
        if conversation is None:
            return None
        is_attached = conversation is self._tab.attached
        saving = self._tab.saving(conversation.id) if is_attached else conversation.saving
        access = saving.access if saving else None
        return await conversation.keep_result(holder, access) if access else None

    async def fetch(self, conversation_id: str, sha256: str) -> str | None:
        conversation = self.find(conversation_id)
        return await conversation.fetch_result(sha256) if conversation else None

    def find(self, conversation_id: str) -> StoredConversation | None:
        """It may have become a copy since it was entered."""
        same = (each for each in self._entered.values() if each.id == conversation_id)
        return next(same, None) or self._entered.get(conversation_id)
