"""Starts background jobs that outlast the process, and runs those that the engine hands over."""

import asyncio
import contextvars
import logging
import weakref
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from shinychat.types import ConversationPartition, ConversationStore

from .._errors import Refusal
from .._exceptions import log_unexpected
from .._store_timeout import in_time
from .._threads import in_thread, keep_task
from ..agents import (
    MAX_IN_BACKGROUND,
    TOO_MUCH_IN_BACKGROUND,
    Dispatcher,
    LiveWork,
    Order,
    start_order,
    tree_of,
)
from ..records import DelegationRecord, Outcome, Retention, Settled, well_formed
from ..runtime import Agent, Delegation, StateOnBranch, TreeFiles, traits_of
from ._conversation import Saving
from ._job_keeping import JobKeeping
from ._job_table import JobRow, JobTable, job_table_of
from ._place import Place
from ._progress import MAX_RESTARTS, Progress, ended
from ._registry import registry
from ._saved_state import change_as_allowed
from ._stored import StoredConversation
from ._stretch import EXPIRED, Stretch, as_allowed

NOT_AS_ASKED = "Its process ended before it began, and its files or its exact task were not kept."
GONE = "Its agent is no longer one of the lead's."
KEPT_DYING = f"Its process ended {MAX_RESTARTS} times without its getting any further."

log = logging.getLogger("subagents")


@dataclass(frozen=True, eq=False)
class Host:
    """What a job runs with: a lead's agents, model and limits, and its owner's policy."""

    dispatcher: Dispatcher
    saving: Callable[[str], Saving]  # for a conversation's id
    session: contextvars.Context | None = None  # the context of its owner's tab, if it is one
    has_session_rights: bool = False  # such as Connect's token for the viewer
    groups: frozenset[str] = frozenset()  # its owner's


class JobRunner:
    """One for each store."""

    def __init__(self, store: ConversationStore, table: JobTable) -> None:
        # The app sets this, so that a job can go on while its owner has no tab.
        self.host_for: Callable[[Place, frozenset[str]], Host] | None = None
        self._store = weakref.ref(store)
        self._table = table
        self._tabs: list[tuple[ConversationPartition, Host]] = []
        self._fresh: dict[str, tuple[Order, Host, Saving]] = {}  # as asked, for a minute
        self._running: set[asyncio.Task[Any]] = set()
        self._is_closing = False

    def launch(self) -> bool:
        """False if jobs cannot be durable here."""
        loop = asyncio.get_running_loop()

        def run(job_id: str, stretch: int) -> Future[None]:
            return asyncio.run_coroutine_threadsafe(self._run(job_id, stretch), loop)

        return self._table.engine.launch(run)

    def offer(self, partition: ConversationPartition, host: Host) -> Callable[[], None]:
        """A tab's lead can run its owner's jobs. Returns the undo."""
        self._tabs.append((partition, host))
        if has_background(host.dispatcher.setup.agents) and self.launch():
            keep_task(self._start_unhosted(partition), contextvars.Context())
        return lambda: self._tabs.remove((partition, host))

    async def start(self, conversation: StoredConversation, order: Order, host: Host) -> bool:
        """It returns once the job is stored. False if it has to run in this process instead."""
        if not (conversation.saving and conversation.saving.access and self.launch()):
            return False
        conversation.checkpoint()  # Its call has to be stored first, or no branch would own it.
        await in_time(conversation.saver.tried())
        if conversation.saver.error:
            raise conversation.saver.error
        saving = conversation.saving  # That save may have made it a copy.
        if saving.access is None:
            return False
        stub = DelegationRecord(
            delegation_id=order.delegation_id,
            anchor=order.anchor,
            agent=order.agent.name,
            task=well_formed(order.task),
            started_at=datetime.now(UTC),
            outcome=Outcome(status="queued"),
            retention=Retention(transcript="omitted", reason="unfinished"),
            background=True,
        )
        progress = Progress(
            scope=saving.access.scope,
            max_bytes=saving.max_bytes,
            needs_session=host.has_session_rights,
            groups=host.groups,
            records=[as_allowed(stub, saving.access)],
            state=[change_as_allowed(change, saving.access) for change in order.state],
            is_as_asked=not order.attachments,
        )
        progress.is_as_asked &= progress.records[0].task == stub.task
        self._fresh[order.delegation_id] = order, host, saving
        asyncio.get_running_loop().call_later(60, self._fresh.pop, order.delegation_id, None)
        where = conversation.place.partition, conversation.id
        text = progress.model_dump_json().encode()
        if not await self._table.add(*where, order.delegation_id, text, MAX_IN_BACKGROUND):
            raise Refusal(TOO_MUCH_IN_BACKGROUND)
        await conversation.jobs.add(order.delegation_id, progress)
        return True

    def shut_down(self) -> None:
        """Its jobs stay as they are stored, for another process."""
        self._is_closing = True
        for task in self._running:
            task.cancel()

    async def _start_unhosted(self, partition: ConversationPartition) -> None:
        try:
            await self._table.start_unhosted(partition)
        except Exception as error:
            log_unexpected("Jobs that waited for their owner were not started.", error)

    async def _run(self, job_id: str, stretch: int) -> None:
        task, store = asyncio.current_task(), self._store()
        assert task
        if self._is_closing or store is None:
            return
        self._running.add(task)
        try:
            row = await self._table.claim(job_id, stretch)
            if row:
                await self._run_claimed(Place(store, row.partition), row)
        except Exception as error:
            log_unexpected(f"Running job {job_id} failed.", error)
            await asyncio.sleep(5)  # The engine starts it again.
        finally:
            self._running.discard(task)

    async def _run_claimed(self, place: Place, row: JobRow) -> None:
        try:
            progress = await in_thread(lambda: Progress.model_validate_json(row.progress))
        except ValueError:
            log.warning("Job %s is damaged, or from a newer release.", row.id)
            if any(letter["kind"] == "expire" for letter in row.inbox):
                return await self._table.remove(row.id)
            return await self._set_aside(row)
        progress.restarts += not progress.is_at_rest
        ending = _ending_of(progress, row)
        if ending:
            progress.records = [ended(record, *ending) for record in progress.records]
        elif not progress.to_go_on_from()[0].outcome.settled:
            worked = await self._work(place, row, progress)
            if worked is None:
                return
            progress = worked
        await self._file(place, row, progress)

    async def _work(self, place: Place, row: JobRow, progress: Progress) -> Progress | None:
        """Its progress if it has ended."""
        own = progress.records[0]
        order, host, saving = self._fresh.pop(row.id, None) or self._host_of(place, row, progress)
        if host is None or saving is None or saving.access is None:
            await self._set_aside(row)
            return None
        agents = {agent.name: agent for agent in host.dispatcher.setup.agents}
        has_begun = bool(own.transcript)
        if own.agent not in agents or not (order or has_begun or progress.is_as_asked):
            cause = NOT_AS_ASKED if own.agent in agents else GONE
            progress.records = [ended(record, "interrupted", cause) for record in progress.records]
            return progress

        stretch = Stretch(self._table, row, progress, saving.access)
        root = host.dispatcher.root_in(stretch.work, row.conversation_id, own.anchor)
        root.tree.journal = stretch
        places = [change.place for change in progress.state]
        tree_of(root).state = StateOnBranch(stretch.state, [], own.anchor, also=places)
        tree_of(root).on_state_write = lambda: None  # It is stored with the tool's result.
        kept = root.tree.results = JobKeeping(place, row.conversation_id, saving)
        earlier = partial(kept.earlier_files, stretch.records.values(), own.anchor)
        local = stretch.work.files_of(row.conversation_id)
        root.tree.files = TreeFiles(lambda: row.conversation_id, local, kept, earlier)
        order = order or Order(agents[own.agent], own.task, (), row.id, own.anchor)
        context = host.session.copy() if host.session else contextvars.Context()
        delegation = context.run(start_order, order, root, Delegation)
        return stretch.progress if await stretch.run(delegation) else None

    async def _set_aside(self, row: JobRow) -> None:
        """Until a tab of its owner opens."""
        stale = [letter["id"] for letter in row.inbox if letter["kind"] == "wake"]
        await self._table.write(row.id, row.stretch, row.progress, "unhosted", stale)

    def _host_of(
        self, place: Place, row: JobRow, progress: Progress
    ) -> tuple[None, Host | None, Saving | None]:
        """One that is allowed the very scope that the job was started in."""
        hosts = [host for partition, host in self._tabs if partition == place.partition]
        if self.host_for and not progress.needs_session:
            hosts.append(self.host_for(place, progress.groups))
        for host in hosts:
            saving = host.saving(row.conversation_id)
            if saving.access and saving.access.scope == progress.scope:
                return None, host, saving
        return None, None, None

    async def _file(self, place: Place, row: JobRow, progress: Progress) -> None:
        """Move its records into the conversation. Doing so twice is harmless."""
        progress.is_at_rest = True
        records = [ended(each, "interrupted", None) for each in progress.to_go_on_from()]
        progress.records, progress.asking = records, []
        text = await in_thread(lambda: progress.model_dump_json(exclude_none=True).encode())
        if await self._table.write(row.id, row.stretch, text, "working", ()) is None:
            return
        conversation = registry.open(place, row.conversation_id, LiveWork())
        if await conversation.load():
            conversation.records.state.take(progress.scope, progress.state)
            conversation.add_settled(progress.scope, records, progress.max_bytes)
            await conversation.saver.tried()
            if conversation.saver.error:
                raise conversation.saver.error
        await self._table.remove(row.id)


_jobs: WeakKeyDictionary[ConversationStore, JobRunner] = WeakKeyDictionary()


def job_runner_of(store: ConversationStore) -> JobRunner | None:
    table = job_table_of(store)
    if table and store not in _jobs:
        _jobs[store] = JobRunner(store, table)
    return _jobs.get(store)


def has_background(agents: Iterable[Agent]) -> bool:
    return any(traits_of(agent).background for agent in agents)


def _ending_of(progress: Progress, row: JobRow) -> tuple[Settled, str] | None:
    """One that needs no agent to carry it out."""
    kinds = {letter["kind"] for letter in row.inbox if letter.get("to", row.id) == row.id}
    if "stop" in kinds:
        return "cancelled", "Stopped on request."
    if "expire" in kinds:
        return "timed_out", EXPIRED
    if progress.restarts > MAX_RESTARTS:
        return "interrupted", KEPT_DYING
    return None
