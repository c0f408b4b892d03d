"""The store of a background job's large results and files."""

from collections.abc import Iterable

from chatlas import Turn

from ..agents import LiveWork, files_on_branch
from ..files import Artifact, LocalFiles
from ..records import DelegationRecord, File
from ..runtime import Kept
from ._conversation import Saving
from ._place import Place
from ._registry import registry


class JobKeeping:
    def __init__(self, place: Place, conversation_id: str, saving: Saving) -> None:
        self._conversation = registry.open(place, conversation_id, LiveWork())
        self._conversation.saving = saving
        self._access = saving.access

    async def keep(self, conversation_id: str, holder: DelegationRecord) -> Kept | None:
        assert self._access
        return await self._conversation.keep_result(holder, self._access)

    async def fetch(self, conversation_id: str, sha256: str) -> str | None:
        return await self._conversation.fetch_result(sha256)

    async def keep_file(
        self, conversation_id: str, file: File, local: LocalFiles, maker: DelegationRecord | None
    ) -> File:
        return await self._conversation.files.keep(file, local, maker, self._access)

    async def fetch_file(self, conversation_id: str, file: File, local: LocalFiles) -> None:
        await self._conversation.files.fetch(file, local)

    async def earlier_files(
        self, own: Iterable[DelegationRecord], anchor: str | None
    ) -> list[File | Artifact]:
        conversation = self._conversation
        await conversation.load()
        stored = conversation.record.path_turns() if conversation.record else []
        turns = [Turn.model_validate(turn) for turn in stored]
        listed = await files_on_branch(turns, conversation.saved_outlines(), anchor)
        return [*listed, *(file for record in own for file in record.outcome.files)]
