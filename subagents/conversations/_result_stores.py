"""A place for large results, where the conversation's own store has none."""

import os
import shutil
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

from shinychat.types import ConversationPartition, ConversationRecord, ConversationStore

from .._threads import in_thread
from ..runtime import new_id
from ._results import sha256_of

ResultsPlace = str | os.PathLike[str] | ConversationStore


class ResultsApart(Protocol):
    async def put(self, conversation_id: str, sha256: str, text: str) -> None: ...

    async def get(self, conversation_id: str, sha256: str) -> str | None: ...

    async def hashes(self, conversation_id: str) -> list[str]: ...

    async def delete(self, conversation_id: str) -> None: ...


def open_results(place: ResultsPlace | None) -> ResultsApart | None:
    if isinstance(place, ConversationStore):
        return _InStore(place)
    if isinstance(place, str | os.PathLike) and str(place) and "://" not in str(place):
        return _InFolder(Path(place).expanduser().absolute())
    if place is not None:
        raise TypeError("results must be a folder, or a store such as open_store(url) gives.")
    return None


async def read_result(results: ResultsApart, conversation_id: str, sha256: str) -> str | None:
    """None if it is gone, or has been changed."""
    text = await results.get(conversation_id, sha256)
    return text if text and await in_thread(lambda: sha256_of(text)) == sha256 else None


async def copy_results(results: ResultsApart, original_id: str, copy_id: str) -> None:
    for sha256 in await results.hashes(original_id):
        text = await results.get(original_id, sha256)
        if text:
            await results.put(copy_id, sha256, text)


class _InFolder:
    def __init__(self, root: Path) -> None:
        self._root = root

    async def put(self, conversation_id: str, sha256: str, text: str) -> None:
        def write() -> None:
            folder = self._folder(conversation_id)
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            new = folder / f"{new_id()}.new"
            with new.open("wb") as file:
                file.write(text.encode())
                file.flush()
                os.fsync(file.fileno())
            new.replace(folder / f"{sha256}.txt")

        await in_thread(write)

    async def get(self, conversation_id: str, sha256: str) -> str | None:
        file = self._folder(conversation_id) / f"{sha256}.txt"
        try:
            return await in_thread(lambda: file.read_bytes().decode(errors="replace"))
        except FileNotFoundError:
            return None

    async def hashes(self, conversation_id: str) -> list[str]:
        folder = self._folder(conversation_id)
        return await in_thread(lambda: [file.stem for file in folder.glob("*.txt")])

    async def delete(self, conversation_id: str) -> None:
        folder = self._folder(conversation_id)
        await in_thread(lambda: shutil.rmtree(folder) if folder.exists() else None)

    def _folder(self, conversation_id: str) -> Path:
        return self._root / sha256_of(conversation_id)  # An app's own id may hold anything.


class _InStore:
    """Each is a conversation with no turns, in a partition that no chat lists."""

    def __init__(self, store: ConversationStore) -> None:
        self._store = store

    async def put(self, conversation_id: str, sha256: str, text: str) -> None:
        now = datetime.now(UTC)
        record = ConversationRecord(
            id=sha256, title="A large result", created_at=now, updated_at=now, values={"text": text}
        )
        await self._store.put(_partition_of(conversation_id), record)

    async def get(self, conversation_id: str, sha256: str) -> str | None:
        record = await self._store.get(_partition_of(conversation_id), sha256)
        return str(record.values.get("text")) if record else None

    async def hashes(self, conversation_id: str) -> list[str]:
        return [meta.id for meta in await self._store.list(_partition_of(conversation_id))]

    async def delete(self, conversation_id: str) -> None:
        for sha256 in await self.hashes(conversation_id):
            await self._store.delete(_partition_of(conversation_id), sha256)


def _partition_of(conversation_id: str) -> ConversationPartition:
    return ConversationPartition("subagents-results", sha256_of(conversation_id))
