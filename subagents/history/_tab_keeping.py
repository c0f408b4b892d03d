"""The runtime's store of files and large results, for the work that one tab starts."""

from collections.abc import Callable
from weakref import WeakValueDictionary

from ..conversations import Access, Conversation, StoredConversation
from ..files import LocalFiles
from ..records import DelegationRecord, File
from ..runtime import Kept
from ._tab import Tab


class TabKeeping:
    """It outlasts the tab, as that work may."""

    def __init__(self, tab: Tab, find: Callable[[str], Conversation | None]) -> None:
        self._tab = tab
        self._find = find

    async def keep_file(
        self, conversation_id: str, file: File, local: LocalFiles, maker: DelegationRecord | None
    ) -> File:
        conversation = self._find(conversation_id)
        if conversation is None:
            return file
        return await conversation.files.keep(file, local, maker, self._access_to(conversation))

    async def fetch_file(self, conversation_id: str, file: File, local: LocalFiles) -> None:
        conversation = self._find(conversation_id)
        if conversation:
            await conversation.files.fetch(file, local)

    async def keep(self, conversation_id: str, holder: DelegationRecord) -> Kept | None:
        conversation = self._find(conversation_id)
        access = self._access_to(conversation) if conversation else None
        return await conversation.keep_result(holder, access) if conversation and access else None

    async def fetch(self, conversation_id: str, sha256: str) -> str | None:
        conversation = self._find(conversation_id)
        return await conversation.fetch_result(sha256) if conversation else None

    def _access_to(self, conversation: Conversation) -> Access | None:
        tab, conversation_id = self._tab, conversation.id or ""
        is_open = tab.open_id() == conversation_id and conversation.work is tab.work
        saving = tab.saving(conversation_id) if is_open else conversation.saving
        return saving.access if saving else None


class Entered:
    """The conversations that a tab has been in, for as long as anything else holds them."""

    def __init__(self) -> None:
        self._entered: WeakValueDictionary[str, StoredConversation] = WeakValueDictionary()

    def note(self, conversation: StoredConversation) -> None:
        self._entered[conversation.id] = conversation

    def find(self, conversation_id: str) -> StoredConversation | None:
        """It may have become a copy since it was entered."""
        same = (each for each in self._entered.values() if each.id == conversation_id)
        return next(same, None) or self._entered.get(conversation_id)
