"""A conversation's background jobs as they are stored, whichever process runs them."""

import asyncio
import contextvars
import json
import logging
import math
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, Protocol

from .._errors import MAX_ERROR_CHARS, describe
from .._exceptions import log_unexpected
from .._store_timeout import in_time
from .._threads import in_thread, keep_task
from ..records import Encoded, Message, RedactionFault, Scope, Settled, ToolCall
from ..runtime import checked_answer, checked_steering, new_id
from ..tools import json_text
from ._conversation import Saving
from ._job_table import Letter, job_table_of
from ._place import Place
from ._progress import Asking, Progress

WORKING_SECONDS = 0.4
RESTING_SECONDS = 2.0
OFFER_SECONDS = 30

UNSTORABLE = "That would have to be stored for the job, and it holds something that may not be."

log = logging.getLogger("subagents")


class Viewed(Protocol):
    """The conversation."""

    id: str
    place: Place

    @property
    def saving(self) -> Saving | None: ...

    async def take_in_stored_records(self) -> None: ...

    def jobs_changed(self, problem: str | None = None) -> None: ...


class _Seen(NamedTuple):
    version: int
    progress: Progress
    items: list[Encoded]
    inbox: list[Letter]
    is_unhosted: bool


class JobView:
    def __init__(self, conversation: Viewed) -> None:
        self._conversation = conversation
        self._table = job_table_of(conversation.place.store)
        self._seen: dict[str, _Seen] = {}
        self._looking = asyncio.Lock()
        self._in_order = asyncio.Lock()
        self._has_sent = asyncio.Event()
        self._offered_at = -math.inf
        self._is_watched = False
        self._poller: asyncio.Task[None] | None = None

    def __bool__(self) -> bool:
        return bool(self._seen)

    def items(self, scope: Scope) -> list[Encoded]:
        jobs = [seen for seen in self._seen.values() if seen.progress.scope == scope]
        return [item for seen in jobs for item in seen.items]

    def scopes(self) -> list[Scope]:
        return [seen.progress.scope for seen in self._seen.values()]

    def calls(self, scope: Scope) -> list["JobCall"]:
        """Those that wait for a person, and that nobody has decided."""
        calls = []
        for job_id, seen in self._seen.items():
            decided = {letter["id"] for letter in seen.inbox}
            for asking in seen.progress.asking:
                found = seen.progress.call_of(asking)
                if found and asking.key not in decided and seen.progress.scope == scope:
                    calls.append(JobCall(asking, *found, self._inbox_of(job_id)))
        return calls

    def steerable(self, delegation_id: str) -> "InAJob | None":
        for job_id, seen in self._seen.items():
            if any(i.id == delegation_id and not i.outline.outcome.settled for i in seen.items):
                queued = list(seen.progress.steering.get(delegation_id, ()))
                for letter in (each for each in seen.inbox if each.get("to") == delegation_id):
                    queued = [*queued, letter["text"]] if letter["kind"] == "steer" else []
                return InAJob(delegation_id, queued, self._inbox_of(job_id))
        return None

    def watch(self, is_watched: bool) -> None:
        """While a tab is there, it looks again for as long as there are jobs."""
        self._is_watched = is_watched
        if is_watched and self._seen and self._poller is None:
            self._poller = keep_task(self._poll(), contextvars.Context())

    async def add(self, job_id: str, progress: Progress) -> None:
        """One that has just been stored. It asks nothing of the store, which could fail now."""
        async with self._looking:
            items = list(map(Encoded, progress.records))
            self._seen.setdefault(job_id, _Seen(-1, progress, items, [], False))
        self._conversation.jobs_changed()
        self._has_sent.set()
        self.watch(self._is_watched)

    async def look(self) -> None:
        if self._table is None:
            return
        conversation = self._conversation
        async with self._looking:
            seen = {}
            versions = await self._table.versions(conversation.place.partition, conversation.id)
            for job_id, version in versions.items():
                known = self._seen.get(job_id)
                now = known if known and known.version == version else await self._read(job_id)
                if now:
                    seen[job_id] = now
            if self._seen.keys() - seen.keys():  # It was filed in the conversation before it went.
                await conversation.take_in_stored_records()
            is_changed = _versions(seen) != _versions(self._seen)
            self._seen = seen
        if is_changed:
            conversation.jobs_changed()
        self.watch(self._is_watched)

    async def _read(self, job_id: str) -> _Seen | None:
        assert self._table
        row = await self._table.get(job_id)
        if row is None:
            return None
        try:
            progress = await in_thread(lambda: Progress.model_validate_json(row.progress))
        except ValueError:
            log.warning("Job %s is damaged, or from a newer release.", job_id)
            return None
        items = list(map(Encoded, progress.records))
        return _Seen(row.version, progress, items, row.inbox, row.state == "unhosted")

    async def _poll(self) -> None:
        try:
            while self._is_watched and self._seen:
                rests = all(s.progress.asking and not s.inbox for s in self._seen.values())
                with suppress(TimeoutError):
                    pause = RESTING_SECONDS if rests else WORKING_SECONDS
                    await asyncio.wait_for(self._has_sent.wait(), pause)
                self._has_sent.clear()
                with suppress(Exception):  # A save or a list will say that the store is away.
                    await self.look()
                    await self._offer_to_host()
        finally:
            self._poller = None

    async def _offer_to_host(self) -> None:
        """A process with no tab of its owner may have been handed one. This has a tab."""
        is_due = time.monotonic() - self._offered_at > OFFER_SECONDS
        if self._table and is_due and any(seen.is_unhosted for seen in self._seen.values()):
            self._offered_at = time.monotonic()
            await self._table.start_unhosted(self._conversation.place.partition)

    def _inbox_of(self, job_id: str) -> "Inbox":
        own = self._seen[job_id].progress.records[0]

        def allowed(text: str) -> str:
            saving = self._conversation.saving
            holder = own.model_copy(update={"transcript": (Message(role="user", text=text),)})
            with suppress(RedactionFault):
                kept = saving.access.redacted(holder).transcript if saving and saving.access else ()
                if kept and isinstance(kept[0], Message):
                    return kept[0].text
            raise ValueError(UNSTORABLE)

        return Inbox(partial(self._send, job_id), allowed)

    def _send(self, job_id: str, letter: Letter) -> None:
        async def send() -> None:
            assert self._table
            try:
                async with self._in_order:
                    await in_time(self._table.send(job_id, {"id": new_id()} | letter))
            except Exception as error:
                log_unexpected(f"Sending to job {job_id} failed.", error)
                self._conversation.jobs_changed(f"That was not sent. {describe(error)}")
            self._has_sent.set()

        keep_task(send(), contextvars.Context())


class Inbox(NamedTuple):
    send: Callable[[Letter], None]
    allowed: Callable[[str], str]  # a text after the save policy; it may raise ValueError


class InAJob:
    """A delegation that is steered and stopped through its job's inbox."""

    def __init__(self, id: str, steering: list[str], inbox: Inbox) -> None:
        self.steering = steering
        self._id = id
        self._send, self._allowed = inbox

    def stop(self, status: Settled, cause: str | None = None) -> None:
        self._send({"kind": "stop", "to": self._id})

    def steer(self, message: str) -> None:
        text = checked_steering(message, self.steering)
        self._send({"kind": "steer", "to": self._id, "text": self._allowed(text)})

    def clear_steering(self) -> list[str]:
        self._send({"kind": "clear", "to": self._id})
        return self.steering


class JobCall:
    """As an `ApprovalRequest`, for a call in a job."""

    def __init__(self, asking: Asking, agent: str, call: ToolCall, inbox: Inbox) -> None:
        self.key = asking.key
        self.error = asking.error
        self.agent = agent
        self.tool = call.name
        self.arguments: dict[str, Any] = json.loads(call.arguments)
        self.question: str | None = self.arguments["question"] if asking.is_a_question else None
        self._send, self._allowed = inbox

    def answer(self, text: str, *, by: str) -> None:
        answer = self._allowed(checked_answer(text))
        self._decide(by, approve=False, reason="", answer=answer)  # A release before it rejects.

    def approve(self, arguments: Mapping[str, Any] | None = None, *, by: str) -> None:
        if not isinstance(arguments, Mapping | None):
            raise ValueError("The arguments must be an object that maps their names to values.")
        if arguments is not None and self._allowed(json_text(arguments)) != json_text(arguments):
            raise ValueError(UNSTORABLE)
        self._decide(by, approve=True, arguments=arguments)

    def reject(self, reason: str = "", *, by: str) -> None:
        self._decide(by, approve=False, reason=reason and self._allowed(reason)[:MAX_ERROR_CHARS])

    def _decide(self, by: str, **decision: object) -> None:
        # Its id is the call's, so that a call is decided once.
        self._send({"id": self.key, "kind": "decide", "by": by, **decision})


def _versions(seen: Mapping[str, _Seen]) -> dict[str, int]:
    return {job_id: each.version for job_id, each in seen.items()}
