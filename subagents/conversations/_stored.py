"""A conversation that saves itself, and whose work can go on with no tab."""

import asyncio
import contextvars
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple, Protocol

from chatlas import Turn
from shinychat.types import ConversationRecord

from .._errors import Refusal
from .._threads import in_thread, keep_task
from ..agents import LiveWork, Reply, ReplyOutput, Steerable
from ..records import Archive, DelegationRecord, Encoded, NoRoom, Scope, Usage
from ..runtime import Job, Kept, total
from ._conversation import Conversation
from ._file_keeping import InTables, file_table_of
from ._job_view import JobView
from ._own_values import OwnValues
from ._place import WAITING, Place, WithTurns
from ._result_stores import copy_results
from ._saved import SavedRecords
from ._saver import Saver
from ._writer import Writer, records_of, snapshot, with_records

COALESCE_SECONDS = 0.05
DELETION_SECONDS = 2.0
MAX_SECONDS_WITHOUT_TAB = 3_600

LEFT_ALONE = f"No tab had this conversation open for {MAX_SECONDS_WITHOUT_TAB // 60} minutes."


class Watcher(Protocol):
    """A tab. While there is one, it asks for the checkpoints, since it runs the app's callbacks."""

    def attempted(self) -> None:
        """An attempt to save has ended."""

    def rewritten(self) -> None:
        """The record has changed in a way that this tab has not shown."""

    async def copied(self, old_id: str, copy: ConversationRecord) -> None:
        """Someone else changed the conversation, so this one goes on as a copy."""

    def deleted(self) -> None: ...

    def jobs_changed(self, problem: str | None) -> None: ...


class Index(Protocol):
    """The registry."""

    def writer_for(self, place: Place, conversation_id: str) -> Writer: ...

    def note(self, conversation: "StoredConversation") -> None:
        """Its id, its tabs, its work or what is stored of it has changed."""


class Unrecorded(NamedTuple):
    """A reply that is not in the record yet."""

    reply: Reply
    output: ReplyOutput


class StoredConversation(Conversation):
    id: str

    def __init__(
        self, place: Place, id: str, work: LiveWork, index: Index, with_turns: WithTurns
    ) -> None:
        super().__init__(id, work)
        self.place = place
        self.loop = asyncio.get_running_loop()
        self.saver = Saver(id, partial(index.writer_for, place), self)
        # Every tab's shinychat holds this very object, and changes it in place.
        self.record: ConversationRecord | None = None
        self.unrecorded: Unrecorded | None = None
        self.jobs = JobView(self)
        table = file_table_of(place.store)
        if table:
            self.files = InTables(table, place, self._stored_id)
        self.tabs: list[Watcher] = []
        self.is_shared = False  # by all its tabs in this process, and kept with none
        self._index = index
        self._with_turns = with_turns
        self._shape: object = None
        self._own_values = OwnValues()
        self._deleted_by: Watcher | None = None
        self._is_due = False
        self._had_work = False  # at its last save
        self._deadline: asyncio.TimerHandle | None = None
        self._lookout: asyncio.Task[None] | None = None

    @property
    def is_busy(self) -> bool:
        return self.saver.has_unsaved or self._is_due or (self.is_shared and not self.work.is_idle)

    @property
    def is_answered_elsewhere(self) -> bool:
        replies = (lease.partition(" ") for lease in self.leases)
        ours = (self.saver.holder, WAITING)
        return any(key == self.id and holder not in ours for key, _, holder in replies)

    def share(self) -> None:
        self.is_shared = True
        self.work.keeper = self
        self.work.listeners.append(self)
        self.changed(self.work.reply)

    async def load(self) -> bool:
        """Take up what is stored, unless this process has something newer. False if neither."""
        await self.jobs.look()  # First, since a job is filed in the conversation before it goes.
        if self.record and self.is_busy:
            return not self.saver.is_deleted
        revision = self.saver.revision
        leases, found = await self.look_again(revision)
        self.leases = leases
        if found is None:
            return self.record is not None and await self.saver.writer.revision() is not None
        if not (self.record and self.is_busy) and self.saver.revision == revision:
            self.record = found[0]
            self.records = SavedRecords(self.record.values)
            self._own_values = OwnValues(self.record)
            self.saver.start_from(*found)
            self.note_rewrite(by=None)
        return True

    async def glance(self, leases: set[str]) -> None:
        """Take up only the stored record, to be read. Quicker than `load`, it has no jobs."""
        found = await self.saver.writer.read()
        if found:
            self.record, self.leases = found[0], leases
            self.records = SavedRecords(self.record.values)

    async def look_again(
        self, revision: str | None
    ) -> tuple[set[str], tuple[ConversationRecord, str] | None]:
        """The leases, and what is stored if it is no longer `revision`."""
        writer = self.saver.writer
        if revision is None:
            found = await writer.read()
            return await writer.leases(), found
        leases = await writer.leases()
        if await writer.revision() == revision:
            return leases, None
        found = await writer.read()
        return leases | await writer.leases(), found  # Work may have begun in between.

    async def take_in_stored_records(self) -> None:
        """Those that others have added. It takes no exchange, and so rewrites no page."""
        found = await self.saver.writer.read()
        if found and self.record:
            self.records.absorb(self.saver.records_seen, records_of(found[0]))
            self.records.absorb_state(found[0].values)
            if self.tabs:
                self.saver.mark_unseen(False)

    def jobs_changed(self, problem: str | None = None) -> None:
        for tab in self.tabs:
            tab.jobs_changed(problem)

    def in_a_job(self, delegation_id: str) -> Steerable | None:
        return self.jobs.steerable(delegation_id)

    def add_settled(self, scope: Scope, records: list[DelegationRecord], max_bytes: int) -> None:
        """A job's, which have passed the policy."""
        self.records.max_bytes = max_bytes
        with suppress(NoRoom):
            self.records.archive.add(scope, records, max_bytes=max_bytes)
        self.checkpoint()
        self.saver.mark_unseen(True)

    def attach(self, tab: Watcher) -> None:
        self.tabs.append(tab)
        self.jobs.watch(True)
        if self._deadline:
            self._deadline.cancel()
            self._deadline = None
        self._index.note(self)

    def detach(self, tab: Watcher) -> None:
        self.tabs.remove(tab)
        self.jobs.watch(bool(self.tabs))
        if self.is_shared and not self.tabs:
            if self.saver.is_deleted:
                self.work.stop_all("cancelled")
            elif not self.work.is_idle:
                self._deadline = self.loop.call_later(
                    MAX_SECONDS_WITHOUT_TAB, self.work.stop_all, "interrupted", LEFT_ALONE
                )
            self._record_ended_reply()
            self._checkpoint_soon()
        self._index.note(self)

    def save(self, record: ConversationRecord, turns: Sequence[Turn], by: Watcher | None) -> None:
        """Store `record` with those of `turns` that it lacks. It returns at once."""
        self.record = record
        self._own_values.put_in(record)
        is_news = self._shape != _shape_of(record)
        if self.unrecorded and self.unrecorded.reply.ended:
            is_recorded = len(record.path_turns()) > len(self.unrecorded.reply.asked)
            if is_recorded:  # Each tab shows it by following it.
                self.unrecorded, self._shape, is_news = None, _shape_of(record), False
        if is_news:
            self.note_rewrite(by)
        whole = self._with_turns(snapshot(record, self.saver.record_seen), turns)
        self._own_values.time_unfinished(whole)
        self.saver.save(whole, self._alive())

    def note_rewrite(self, by: Watcher | None) -> None:
        """The record has other messages than the tabs show, apart from `by`."""
        self._shape = _shape_of(self.record) if self.record else None
        for tab in self.tabs:
            if tab is not by:
                tab.rewritten()

    def rename(self, title: str) -> None:
        assert self.record
        self.record.title, self.record.title_source = title, "user"
        self.checkpoint()

    def count_title(self, usage: Usage) -> None:
        self._own_values.title_usage = total([self._own_values.title_usage, usage])
        self.checkpoint()

    async def delete(self, by: Watcher | None = None) -> None:
        self._deleted_by = by
        await self.saver.delete()
        if self.results:
            await self.results.delete(self.id)
        if self.is_shared:
            self.work.stop_all("cancelled")
        self.found_deleted()
        self._index.note(self)

    async def fetch_result(self, sha256: str) -> str | None:
        return await super().fetch_result(sha256) or await self.saver.writer.get_result(sha256)

    async def _put_result(self, kept: Kept) -> bool:
        await self.saver.tried()  # The conversation has to be there first.
        if self.results:
            return not self.saver.is_deleted and await super()._put_result(kept)
        return await self.saver.writer.put_result(kept.reference.sha256, kept.stored)

    # What its work tells it, once it is shared.

    def changed(self, job: Job | None) -> None:
        if isinstance(job, Reply) and job.is_admitted and job.output:
            self._record_ended_reply()
            self.unrecorded = Unrecorded(job, job.output)
        if job is None:  # Its turns were replaced.
            self.unrecorded = None
        elif not self.tabs:
            self._record_ended_reply()
            self._checkpoint_soon()

    def wrote(self, delegation_id: str) -> None:
        pass

    def add_turns(self, turns: list[Turn]) -> None:
        pass

    # What its saver tells it.

    def attempted(self) -> None:
        for tab in self.tabs:
            tab.attempted()
        if not self.saver.error and not self.saver.is_deleted:
            self._had_work = not self.work.is_idle
        if self.is_shared and self._had_work and self._lookout is None:
            self._lookout = keep_task(self._look_out_for_deletion(), contextvars.Context())
        self._index.note(self)

    def found_deleted(self) -> None:
        local = self.work.forget_files(self.id)
        if local:
            keep_task(in_thread(local.clear))
        if self.is_shared and (self._had_work or not self.tabs):
            self._had_work = False
            self.work.stop_all("cancelled")
        for tab in self.tabs:
            if tab is not self._deleted_by:
                tab.deleted()

    async def became_a_copy(self, old_id: str, copy: ConversationRecord) -> None:
        self.id, self.leases = copy.id, set()
        self.records.archive.move(old_id, copy.id)
        self.records.later = Archive()
        self.work.move(old_id, copy.id)
        if self.saving:
            self.saving = self.saving.moved_to(copy.id)
        if self.record:
            self.record.id, self.record.title = copy.id, copy.title
            self.record.values = with_records(self.record, self.records.archive.value).values
        self._index.note(self)
        if self.results:
            await copy_results(self.results, old_id, copy.id)
        for tab in list(self.tabs):
            await tab.copied(old_id, copy)

    async def _look_out_for_deletion(self) -> None:
        """By another process. Its next save would find out, but a tool may run before that."""
        while not (self.work.is_idle or self.saver.is_deleted):
            await asyncio.sleep(DELETION_SECONDS)
            with suppress(Exception):  # A save will say that the store is away.
                if self.saver.revision and await self.saver.writer.revision() is None:
                    self.saver.is_deleted = True
                    self.found_deleted()
                    self._index.note(self)
        self._lookout = None

    async def _stored_id(self) -> str:
        await self.saver.tried()
        if self.saver.is_deleted:
            raise Refusal("The conversation has been deleted.")
        return self.id

    def _scopes(self) -> list[Scope]:
        scopes = super()._scopes()
        for scope in self.jobs.scopes():
            if scope not in scopes:
                scopes.append(scope)
        return scopes

    def _saved(self, scope: Scope) -> list[Encoded]:
        in_jobs = self.jobs.items(scope)
        items = {item.id: item for item in (*in_jobs, *super()._saved(scope))}
        if not in_jobs:
            return list(items.values())
        return sorted(items.values(), key=lambda item: item.outline.started_at)

    def _alive(self) -> set[str]:
        running = [delegation for delegation in self.delegations() if not delegation.ended]
        names = {delegation.id for delegation in running}
        reply = self.work.reply
        if reply and reply.tree.conversation_id == self.id:
            names.add(f"{self.id} {self.saver.holder}")
        if self.work.approvals.waiting:
            names.add(f"{self.id} {WAITING}")
        return names

    def _record_ended_reply(self) -> None:
        """Do what shinychat would have done, had a tab seen the reply to its end."""
        if self.record and self.unrecorded and self.unrecorded.reply.ended and not self.tabs:
            reply, self.unrecorded = self.unrecorded.reply, None
            turns = [*reply.asked, *reply.turns_so_far("interrupted")]
            self.record = self._with_turns(snapshot(self.record), turns)
            self.record.response_count += 1
            self.saver.mark_unseen(True)

    def _checkpoint_soon(self) -> None:
        if not self._is_due:
            self._is_due = True
            self._index.note(self)
            self.loop.call_later(COALESCE_SECONDS, self.checkpoint)

    def checkpoint(self) -> None:
        """With no tab: under the last word of the policy, and with the app's last values."""
        self._is_due = False
        reply = self.work.reply
        if reply and self.saver.is_writing:
            return self._checkpoint_soon()
        if self.record:
            if self.saving:
                self.add_records(self.saving)
            turns = [*reply.asked, *reply.turns_so_far("interrupted")] if reply else []
            self.save(self.record, turns if reply and reply.is_admitted else [], by=None)
        if self._deadline and self.work.is_idle:
            self._deadline.cancel()
        self._index.note(self)


def _shape_of(record: ConversationRecord) -> object:
    messages = sum(record.nodes[key].ui_message_count() for key in record.path_node_ids())
    return record.current_leaf, messages
