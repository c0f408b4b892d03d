"""A conversation whose reads and writes go through its writer."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from typing import Any, Protocol, TypeVar

from shinychat.types import ConversationRecord

from .._threads import in_thread
from ..agents import LiveWork
from ..records import Archive, DelegationRecord
from ..runtime import Kept
from ._access import Access
from ._conversation import Conversation
from ._results import to_keep
from ._writer import Diverged, Gone, Seen, Writer, as_copy, snapshot

T = TypeVar("T")

# The loop holds its tasks only weakly, and the tab that asked may be gone.
_under_way: set[asyncio.Task[Any]] = set()


class Watcher(Protocol):
    """Is told what came of a stored conversation's writes."""

    def saved(self, conversation_id: str) -> None: ...

    async def copied(self, old_id: str, copy: ConversationRecord) -> None:
        """Someone else changed the conversation, so this one goes on as a copy."""

    def deleted(self) -> None:
        """Something was not saved, because its conversation is gone."""


class StoredConversation(Conversation):
    """One whose writes are ours. They go in the order asked, and outlast whoever asked."""

    id: str

    def __init__(self, id: str, work: LiveWork, writer_for: Callable[[str], Writer]) -> None:
        super().__init__(id, work)
        self.watcher: Watcher | None = None
        self.is_deleted = False
        self._writer_for = writer_for
        self._writer = writer_for(id)
        self._seen: Seen | None = None
        self._copy_title = ""
        self._holder = secrets.token_hex(8)
        self._held: set[str] = set()
        self._turn = asyncio.Lock()

    @property
    def revision_read(self) -> str | None:
        return self._seen.revision if self._seen else None

    @property
    def is_answered_elsewhere(self) -> bool:
        replies = (lease.partition(" ") for lease in self.leases)
        return any(key == self.id and holder != self._holder for key, _, holder in replies)

    def read(self) -> "asyncio.Future[ConversationRecord | None]":
        """From now on, writes go over what this gives."""

        async def work() -> ConversationRecord | None:
            found = await self._writer.read()
            if found is None:
                return None
            record, revision = found
            self.leases = await self._writer.leases()
            as_read = snapshot(record)
            self._seen = Seen(as_read, revision, as_read)
            return record

        return self._in_order(work)

    async def look_again(self, revision: str | None) -> tuple[ConversationRecord, str] | None:
        """Refresh `leases`, and return the conversation if it has changed since `revision`."""
        leases, changed = await self._writer.leases(), None
        if await self._writer.revision() != revision:
            changed = await self._writer.read()
            leases |= await self._writer.leases()  # Work may have begun in between.
        self.leases = leases
        return changed

    def write(self, record: ConversationRecord) -> "asyncio.Future[None]":
        """Queue a record that nothing else will change."""
        alive = self._alive()

        async def work() -> None:
            try:
                # A lease begins before its stub is stored, and ends after its outcome is.
                await self._writer.hold_leases(self._holder, self._held | alive)
                await self._write(record)
            finally:
                await self._hold_only(alive)
            if self.watcher and self.is_deleted:
                self.watcher.deleted()
            elif self.watcher:
                self.watcher.saved(self.id)

        return self._in_order(work)

    def delete(self) -> "asyncio.Future[None]":
        async def work() -> None:
            await self._writer.delete()
            self.is_deleted = True

        return self._in_order(work)

    def finish_writing(self) -> "asyncio.Future[None]":
        """It is done when all that was queued before it is."""
        return self._in_order(lambda: asyncio.sleep(0))

    def close(self) -> "asyncio.Future[None]":
        """Give up its leases, once its writes have landed."""
        return self._in_order(lambda: self._hold_only(set()))

    async def keep_result(self, holder: DelegationRecord, access: Access) -> Kept | None:
        kept = await in_thread(lambda: to_keep(holder, access))
        if kept is None:
            return None
        sha256, text = kept.reference.sha256, kept.stored
        was_stored = await self._in_order(lambda: self._writer.put_result(sha256, text))
        return kept if was_stored else None

    async def fetch_result(self, sha256: str) -> str | None:
        return await self._writer.get_result(sha256)

    def _alive(self) -> set[str]:
        names = {delegation.id for delegation in self.delegations() if not delegation.ended}
        reply = self.work.reply
        if reply and reply.tree.conversation_id == self.id:
            names.add(f"{self.id} {self._holder}")
        return names

    async def _hold_only(self, names: set[str]) -> None:
        self._held = names
        await self._writer.hold_leases(self._holder, names)

    async def _write(self, record: ConversationRecord) -> None:
        if self.is_deleted:
            return
        if record.id != self.id:  # It was queued before this became a copy.
            record = as_copy(record, self.id, self._copy_title)
        try:
            self._seen = await self._writer.write(record, self._seen)
        except Gone:
            self.is_deleted = True
        except Diverged:
            await self._become_a_copy(record)

    async def _become_a_copy(self, record: ConversationRecord) -> None:
        old_id = self.id
        copy = as_copy(record, f"c_{secrets.token_hex(12)}", f"{record.title} (copy)")
        writer = self._writer_for(copy.id)
        self._seen = await writer.write_copy(copy, old_id)
        self.id, self._copy_title, self._writer = copy.id, copy.title, writer
        self.records.archive.move(old_id, copy.id)
        self.records.later = Archive()
        self.work.move(old_id, copy.id)
        if self.watcher:
            await self.watcher.copied(old_id, copy)

    def _in_order(self, work: Callable[[], Awaitable[T]]) -> "asyncio.Future[T]":
        """Each operation runs to its end, even if its caller is cancelled."""

        async def run() -> T:
            async with self._turn:
                return await work()

        task = asyncio.create_task(run())
        _under_way.add(task)
        task.add_done_callback(_under_way.discard)
        return asyncio.shield(task)
