"""Gets one conversation's latest state into the store, however long the store is away."""

import asyncio
import contextvars
import secrets
from collections import deque
from collections.abc import Callable
from typing import Protocol

from shinychat.types import ConversationRecord

from .._exceptions import log_unexpected
from .._threads import keep_task
from ._own_values import ORIGINS_KEY, origins_in
from ._saved import SavedRecords
from ._writer import Diverged, Gone, Seen, Writer, as_copy, records_of, snapshot, with_values

FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 2.0
MAX_IN_DOUBT = 8


class Saved(Protocol):
    """What a saver asks of its conversation, and tells it."""

    records: SavedRecords

    def attempted(self) -> None:
        """An attempt has ended, well or not."""

    def found_deleted(self) -> None: ...

    async def became_a_copy(self, old_id: str, copy: ConversationRecord) -> None: ...


class Saver:
    def __init__(self, id: str, writer_for: Callable[[str], Writer], saved: Saved) -> None:
        self.id = id
        self.writer = writer_for(id)
        self.holder = secrets.token_hex(8)  # of its leases
        self.error: Exception | None = None  # of the last attempt
        self.is_writing = False
        self.is_deleted = False
        self._writer_for = writer_for
        self._saved = saved
        self._seen: Seen | None = None
        self._unsaved: ConversationRecord | None = None
        self._alive: set[str] = set()  # the names of the leases that go with it
        self._unseen: bool | None = None  # to be written with it
        self._in_doubt: deque[ConversationRecord] = deque(maxlen=MAX_IN_DOUBT)
        self._copy_title = ""
        self._origins: list[tuple[str, int]] = []
        self._held: set[str] = set()
        self._task: asyncio.Task[None] | None = None
        self._at_rest = asyncio.Event()
        self._at_rest.set()

    @property
    def revision(self) -> str | None:
        return self._seen.revision if self._seen else None

    @property
    def record_seen(self) -> ConversationRecord | None:
        return self._seen.record if self._seen else None

    @property
    def records_seen(self) -> object:
        return records_of(self._seen.record) if self._seen else None

    @property
    def has_unsaved(self) -> bool:
        return self.is_writing or self._unsaved is not None or self._unseen is not None

    def start_from(self, record: ConversationRecord, revision: str) -> None:
        as_read = snapshot(record)
        self._origins = origins_in(record)
        self._seen = Seen(as_read, revision, as_read)

    def save(self, record: ConversationRecord, alive: set[str]) -> None:
        """It takes the place of any that is still waiting. Nothing else may change `record`."""
        self._unsaved, self._alive = record, alive
        self._start()

    def mark_unseen(self, is_unseen: bool) -> None:
        self._unseen = is_unseen
        self._start()

    async def tried(self) -> None:
        """Wait until all that was asked for is stored, or an attempt has failed."""
        await self._at_rest.wait()

    async def delete(self) -> None:
        """No write of ours comes after it, not even a first one."""
        self.is_deleted = True
        try:
            await self.writer.delete()
        except Exception:
            self.is_deleted = False
            raise

    def _start(self) -> None:
        if self._task is None:
            self._at_rest.clear()
            self._task = keep_task(self._run(), contextvars.Context())

    async def _run(self) -> None:
        pause = FIRST_PAUSE_SECONDS
        while self._unsaved or self._unseen is not None:
            self._at_rest.clear()
            await self._attempt()
            self._saved.attempted()
            if self.error:
                self._at_rest.set()
                await asyncio.sleep(pause)
                pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
        self._task = None
        self._at_rest.set()

    async def _attempt(self) -> None:
        record, unseen = self._unsaved, self._unseen
        self._unsaved = self._unseen = None
        self.is_writing = True
        try:
            if record:
                await self._write_under_lease(record, self._alive)
            if unseen is not None:
                await self.writer.set_unseen(unseen)
            self.error = None
        except Exception as error:
            if self.error is None:
                log_unexpected(f"Saving conversation {self.id} failed.", error)
            self.error = error
            # Waiting does not help a value that cannot be stored.
            if not isinstance(error, TypeError | ValueError):
                self._unsaved = self._unsaved or record
                self._unseen = unseen if self._unseen is None else self._unseen
        finally:
            self.is_writing = False

    async def _write_under_lease(self, record: ConversationRecord, alive: set[str]) -> None:
        """A lease begins before its stub is stored, and ends after its outcome is."""
        self._held |= alive
        await self.writer.hold_leases(self.holder, self._held)
        # With the records as they are now, which may have taken in another writer's.
        await self._write(with_values(record, self._saved.records.to_store()))
        self._held = set() if self.is_deleted else alive
        await self.writer.hold_leases(self.holder, self._held)

    async def _write(self, record: ConversationRecord) -> None:
        if record.id != self.id:  # It was asked for before this became a copy.
            record = as_copy(record, self.id, self._copy_title)
        record = _with_origins(record, self._origins)
        try:
            if not self.is_deleted:
                in_doubt = list(self._in_doubt)
                self._seen = await self.writer.write(
                    record, self._seen, self._saved.records, in_doubt
                )
        except Gone:
            self.is_deleted = True
        except Diverged:
            await self._write_copy(record)
        except Exception:
            if not any(each.nodes is record.nodes for each in self._in_doubt):
                self._in_doubt.append(record)
            raise
        self._in_doubt.clear()
        if self.is_deleted:
            self._saved.found_deleted()

    async def _write_copy(self, record: ConversationRecord) -> None:
        old_id = self.id
        copy = as_copy(record, f"c_{secrets.token_hex(12)}", f"{record.title} (copy)")
        origins = [*self._origins, (old_id, self._seen.record.next_node_seq if self._seen else 0)]
        copy = _with_origins(copy, origins)
        writer = self._writer_for(copy.id)
        self._seen = await writer.write_copy(copy, old_id)
        self.id, self._copy_title, self.writer = copy.id, copy.title, writer
        self._origins = origins
        await self._saved.became_a_copy(old_id, copy)


def _with_origins(record: ConversationRecord, origins: list[tuple[str, int]]) -> ConversationRecord:
    """So that what a copy shares with its original is counted once."""
    if not origins:
        return record
    values = record.values | {ORIGINS_KEY: [list(origin) for origin in origins]}
    return record.model_copy(update={"values": values})
