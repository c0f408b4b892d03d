"""The conversation's files, as the work of one reply or job knows them."""

import asyncio
from base64 import b64decode
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeVar

from chatlas import Turn
from chatlas.types import Content, ContentText

from .._errors import Refusal
from .._exceptions import log_unexpected
from .._threads import in_thread
from ..files import (
    MAX_READ_BYTES,
    Artifact,
    LocalFiles,
    as_sent,
    is_sent_whole,
    numbered,
    safe_name,
    start_of,
    upload_in,
)
from ..records import DelegationRecord, File

T = TypeVar("T")

# Oldest first, so that the last with a name has it.
Earlier = Callable[[], Awaitable[Iterable[File | Artifact]]]


class FileStore(Protocol):
    """Where one user's files go."""

    async def keep_file(
        self, conversation_id: str, file: File, local: LocalFiles, maker: DelegationRecord | None
    ) -> File:
        """The file as it is kept, after the save policy. With no `maker`, none applies."""

    async def fetch_file(self, conversation_id: str, file: File, local: LocalFiles) -> None:
        """Add it to `local`, if it is stored."""


class TreeFiles:
    def __init__(
        self,
        conversation_id: Callable[[], str | None],
        local: LocalFiles,
        store: FileStore | None,
        earlier: Earlier,
    ) -> None:
        self.local = local
        self.by_name: dict[str, File] = {}
        self._conversation_id = conversation_id
        self._store = store
        self._earlier = earlier
        self._has_listed = False
        self._restoring = asyncio.Lock()
        self._sent: dict[str, Content] = {}  # by the text that stands in for it
        self._texts: dict[str | None, str] = {}

    def path_of(self, file: File) -> Path | None:
        """For a tool, which gets a file as it was made for as long as this process has that."""
        original = self.local.path_of(self.local.originals.get(file.sha256 or ""))
        return original or self.local.path_of(file.sha256)

    async def restore(self) -> None:
        """Have a copy of every file here, since a tool cannot wait for one."""
        async with self._restoring:
            if not self._has_listed:
                latest = self.local.attached | {each.name: each for each in await self._earlier()}
                earlier = {
                    name: each if isinstance(each, File) else await self.add(each)
                    for name, each in latest.items()
                    if is_plain_path(name)
                }
                self.by_name = earlier | self.by_name
                self._has_listed = True
            for file in list(self.by_name.values()):
                await self._fetch(file)

    async def add(self, artifact: Artifact) -> File:
        """A copy of it here, which is not stored yet."""
        return await in_thread(partial(self.local.add_artifact, artifact))

    async def keep(self, file: File, maker: DelegationRecord | None) -> File:
        """Raises `Refusal` if it could not be stored. Tools can open it all the same."""
        kept = file
        try:
            kept = await self._stored(file, maker)
        finally:  # No sooner, or another agent could change it on its way to the store.
            self.by_name[file.name] = kept
        if kept.sha256 and file.sha256 and kept.sha256 != file.sha256:
            self.local.originals[kept.sha256] = file.sha256
        return kept

    async def adopt(self, contents: Iterable[object], waiting: LocalFiles) -> None:
        """Store the uploads of a message. They have been `waiting` since the page sent them."""
        uploads = [file for file in map(upload_in, contents) if file]
        if uploads:
            await _to_its_end(self._adopt(uploads, waiting))

    def note_uploads(self, contents: Iterable[object]) -> None:
        """Those that code attaches to a task, which are in none of the conversation's turns."""
        for file in filter(None, map(upload_in, contents)):
            self.by_name[file.name] = self.local.attached[file.name] = file

    def free_name(self, wanted: str) -> str:
        """It is taken from now on, for all the conversation's work."""
        name = numbered(wanted, self.by_name.keys() | self.local.chosen_names)
        self.local.chosen_names.add(name)
        return name

    async def for_model(self, turns: Sequence[Turn]) -> list[Turn]:
        """With each upload, or some words on it, in place of the text that stands in for it."""
        sendable = list(turns)
        for index, turn in enumerate(turns):
            if turn.role == "user" and any(map(upload_in, turn.contents)):
                contents = [await self._as_sent(content) for content in turn.contents]
                sendable[index] = turn.model_copy(update={"contents": contents})
        return sendable

    async def text_of(self, file: File) -> str:
        if file.sha256 not in self._texts:
            path = await self._fetch(file)
            if path is None:
                raise Refusal(f"{file.name} is no longer available.")
            text = await in_thread(partial(start_of, path, MAX_READ_BYTES))
            is_cut = (file.size or 0) > MAX_READ_BYTES
            self._texts[file.sha256] = text + "\n[… only tools can read the rest]" * is_cut
        return self._texts[file.sha256]

    async def _adopt(self, uploads: Sequence[File], waiting: LocalFiles) -> None:
        refusals = []
        for file in uploads:
            path = waiting.path_of(file.sha256)
            try:
                if path:
                    await in_thread(partial(self.local.add, path))
                    await self.keep(file, maker=None)
            except Refusal as refusal:
                refusals.append(str(refusal))
        for file in uploads:
            waiting.remove(file.sha256 or "")
        if refusals:
            raise Refusal(" ".join(refusals))

    async def _stored(self, file: File, maker: DelegationRecord | None) -> File:
        conversation_id = self._conversation_id()
        if self._store is None or conversation_id is None:
            return file
        try:
            return await _to_its_end(
                self._store.keep_file(conversation_id, file, self.local, maker)
            )
        except Refusal:
            raise
        except Exception as error:
            log_unexpected("A file could not be stored.", error)
            raise Refusal(f"{file.name} could not be stored.") from None

    async def _as_sent(self, content: Content) -> Content:
        file = upload_in(content)
        if file is None:
            return content
        assert isinstance(content, ContentText)
        if content.text not in self._sent:
            needs_it = is_sent_whole(file.media_type, file.size or 0) or not file.stored
            path = await self._fetch(file) if needs_it else None
            if needs_it and path is None:
                return ContentText(text=f"[The attached file {file.name} is no longer available.]")
            self._sent[content.text] = await in_thread(partial(as_sent, file, content.text, path))
        return self._sent[content.text]

    async def _fetch(self, file: File) -> Path | None:
        conversation_id = self._conversation_id()
        if self.path_of(file) is None:
            try:
                if file.data:
                    await in_thread(lambda: self.local.add_bytes(b64decode(file.data or "")))
                elif file.sha256 and self._store and conversation_id:
                    await self._store.fetch_file(conversation_id, file, self.local)
            except Exception as error:
                log_unexpected("A stored file could not be read.", error)
        return self.path_of(file)


async def _to_its_end(work: Coroutine[Any, Any, T]) -> T:
    """A stop must not leave a file unstored that the conversation names."""
    task = asyncio.create_task(work)
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
    return await asyncio.shield(task)


def is_plain_path(name: str) -> bool:
    """Whether it stays inside a folder, on any system."""
    return all(part == safe_name(part) for part in name.split("/"))
