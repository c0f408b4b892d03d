"""Where a conversation's files are kept: in the store's tables, or else small ones in records."""

import asyncio
from base64 import b64decode, b64encode
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from shinychat.types import ConversationPartition, ConversationStore

from .._errors import Refusal
from .._stores import HasTables, tables_of
from .._threads import in_thread
from ..files import CSV, MAX_INLINE_BYTES, LocalFiles, size_in_words
from ..records import DelegationRecord, File
from ._access import Access
from ._file_policy import as_allowed
from ._place import Place

MAX_FILES = 1_000  # in one conversation
MAX_BYTES = 10**9
RETRY_SECONDS = (0.5, 1, 2, 4, 8, 15)


class FileTable(Protocol):
    async def put(
        self,
        partition: ConversationPartition,
        conv_id: str,
        sha256: str,
        path: Path,
        most: tuple[int, int],
    ) -> Literal["stored", "full", "gone", "changed"]: ...

    async def get(
        self, partition: ConversationPartition, conv_id: str, sha256: str, target: Path
    ) -> bool: ...


def file_table_of(store: ConversationStore) -> FileTable | None:
    return tables_of(store).files if isinstance(store, HasTables) else None


class Opened(NamedTuple):
    file: File
    path: Path  # of its bytes, as far as the requester may see them
    is_kept: bool  # Otherwise only this process has it.
    is_cut: bool


class InRecords:
    async def keep(
        self, file: File, local: LocalFiles, maker: DelegationRecord | None, access: Access | None
    ) -> File:
        """The file as it is kept. If the policy refuses, that is as it was given."""
        path = local.path_of(file.sha256)
        if path is None or (maker and access is None):
            return file
        allowed = await in_thread(lambda: as_allowed(file, path, local, maker, access))
        allowed_path = allowed and local.path_of(allowed.sha256)
        return await self._put(allowed, allowed_path) if allowed and allowed_path else file

    async def fetch(self, file: File, local: LocalFiles) -> Path | None:
        """Its copy in `local`, which is made if need be."""
        if file.data and local.path_of(file.sha256) is None:
            await in_thread(lambda: local.add_bytes(b64decode(file.data or "")))
        return local.path_of(file.sha256)

    async def open(self, file: File, local: LocalFiles, table_bytes: int) -> Opened | None:
        path = await self.fetch(file, local)
        is_cut = file.media_type == CSV and 0 < table_bytes < (file.size or 0)
        if path and is_cut:
            path = await in_thread(partial(_start_of, path, table_bytes, local))
        return Opened(file, path, bool(file.stored or file.data), is_cut) if path else None

    async def _put(self, file: File, path: Path) -> File:
        if (file.size or 0) > MAX_INLINE_BYTES:
            return file
        data = await in_thread(path.read_bytes)
        return file.model_copy(update={"data": b64encode(data).decode()})


class InTables(InRecords):
    def __init__(
        self, table: FileTable, place: Place, stored_id: Callable[[], Awaitable[str]]
    ) -> None:
        """`stored_id` gives the conversation's id, once its latest save has been tried."""
        self._table = table
        self._place = place
        self._stored_id = stored_id

    async def fetch(self, file: File, local: LocalFiles) -> Path | None:
        path = await super().fetch(file, local)
        if path is None and file.sha256:
            where = self._place.partition, await self._stored_id()
            with local.scratch() as target:
                if await self._table.get(*where, file.sha256, target):
                    await in_thread(lambda: local.add(target))
        return local.path_of(file.sha256)

    async def _put(self, file: File, path: Path) -> File:
        for pause in RETRY_SECONDS:
            try:
                return await self._put_once(file, path)
            except Refusal:
                raise
            except Exception:
                await asyncio.sleep(pause)
        return await self._put_once(file, path)

    async def _put_once(self, file: File, path: Path) -> File:
        where = self._place.partition, await self._stored_id()
        outcome = await self._table.put(*where, file.sha256 or "", path, (MAX_FILES, MAX_BYTES))
        if outcome == "full":
            limit = f"{MAX_FILES:,} files, of {size_in_words(MAX_BYTES)} in all"
            raise Refusal(f"{file.name} was not stored: a conversation may have {limit}.")
        if outcome == "changed":
            raise Refusal(f"{file.name} was not stored, since it was still being written.")
        if outcome == "gone":
            raise LookupError("The conversation is not in the store.")
        return file.model_copy(update={"stored": True})


def _start_of(path: Path, size: int, local: LocalFiles) -> Path | None:
    with path.open("rb") as file:
        sha256, _ = local.add_bytes(file.read(size).rpartition(b"\n")[0])
    return local.path_of(sha256)
