"""The runtime's store of files, for the work that one tab starts."""

from collections.abc import Callable

from ..conversations import Conversation
from ..files import LocalFiles
from ..records import DelegationRecord, File
from ._tab import Tab


class TabFiles:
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
        is_open = self._tab.open_id() == conversation_id and conversation.work is self._tab.work
        saving = self._tab.saving(conversation_id) if is_open else conversation.saving
        return await conversation.files.keep(file, local, maker, saving.access if saving else None)

    async def fetch_file(self, conversation_id: str, file: File, local: LocalFiles) -> None:
        conversation = self._find(conversation_id)
        if conversation:
            await conversation.files.fetch(file, local)
