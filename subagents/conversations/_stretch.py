"""One stretch of a background job: it runs here until it ends, rests, or is taken over."""

import asyncio
import math
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial

from chatlas import Turn

from .._exceptions import log_unexpected
from .._threads import in_thread
from ..agents import LiveWork
from ..records import (
    DelegationRecord,
    Encoded,
    Message,
    Outcome,
    RedactionFault,
    Retention,
    fit,
    without_transcript,
)
from ..runtime import (
    ApprovalRequest,
    Change,
    Delegation,
    Job,
    PendingCall,
    StateLog,
    calls_in,
    is_unfinished,
    traits_of,
)
from ..tools import json_text
from ._access import Access
from ._job_table import JobRow, JobState, JobTable, Letter
from ._progress import Asking, Progress
from ._saved_state import change_as_allowed

POLL_SECONDS = 0.5
RETRY_SECONDS = 1.0
# Most approvals come soon, and work that has stayed in memory goes on with nothing masked.
REST_AFTER_SECONDS = 60

EXPIRED = "Nobody came back to it for 14 days."
UNSTORABLE = "Its arguments hold something that may not be stored, so nobody could review them."

_CUT_BY_POLICY = Retention(transcript="shortened", reason="redacted")


class Stretch:
    """It is the job's `Journal`, and listens to its work."""

    def __init__(self, table: JobTable, row: JobRow, progress: Progress, access: Access) -> None:
        self.progress = progress
        self.records = {record.delegation_id: record for record in progress.to_go_on_from()}
        self.waiting = {(asking.delegation_id, asking.number) for asking in progress.asking}
        self.seconds = progress.seconds
        self.state = StateLog(progress.state)
        self.work = LiveWork()
        self.work.approvals.has_page = True
        self.work.listeners.append(self)
        self._table = table
        self._row = row
        self._access = access
        self._inbox = row.inbox
        self._handled: set[str] = set()
        self._reached: set[str] = set()
        self._errors = {asking.key: asking.error for asking in progress.asking}
        self._steering = dict(progress.steering)
        self._delegations: dict[str, Delegation] = {}
        self._stored = dict(self.records)  # Settled ones are redacted only once.
        self._is_changed = True
        self._woken = asyncio.Event()
        self._next_write = asyncio.Event()
        self._awaited: list[asyncio.Event] = []  # of writes that began, and have not landed
        self._rest_at = math.inf

    async def run(self, own: Delegation) -> bool:
        """Returns whether the job has ended, with that stored in `progress`."""
        try:
            while True:
                self._woken.clear()
                self._read_inbox()
                has_ended = own.ended
                inbox = await self._write_or_look()
                if inbox is None or has_ended:
                    return inbox is not None
                self._inbox = inbox
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._woken.wait(), POLL_SECONDS)
        finally:
            self.work.listeners.remove(self)
            self.work.stop_all("interrupted")  # No more is written, so this is on no record.

    async def secure(self) -> None:
        written = self._next_write
        self.changed(None)
        await written.wait()

    def changed(self, job: Job | None) -> None:
        if isinstance(job, Delegation) and job.id not in self._delegations:
            self._delegations[job.id] = job
            job.steering += self._steering.pop(job.id, [])
            self._charge_settled_below(job)
        self._is_changed = True
        self._woken.set()

    def wrote(self, delegation_id: str) -> None:
        self._is_changed = True

    def add_turns(self, turns: list[Turn]) -> None:
        pass

    def _charge_settled_below(self, resumed: Delegation) -> None:
        below = {resumed.id}
        for record in self.records.values():
            if record.parent_id in below and record.outcome.settled:
                below.add(record.delegation_id)
                resumed.budget.charge_usage(record.usage)
                resumed.budget.charge("max_delegations", 1)

    async def _write_or_look(self) -> list[Letter] | None:
        """Its inbox, or None if this stretch is over. It waits for a store that is away."""
        has_failed = False
        while True:
            try:
                if self._is_changed or has_failed or time.monotonic() > self._rest_at:
                    return await self._write()
                return await self._table.inbox(self._row.id, self._row.stretch)
            except Exception as error:
                if isinstance(error, TypeError | ValueError):
                    raise
                if not has_failed:
                    log_unexpected(f"Saving job {self._row.id} failed.", error)
                has_failed = True
                await asyncio.sleep(RETRY_SECONDS)

    async def _write(self) -> list[Letter] | None:
        self._is_changed = False
        written, self._next_write = self._next_write, asyncio.Event()
        self._awaited.append(written)
        handled, pending = set(self._handled), self._pending()
        progress = await self._progress_now(pending)
        state: JobState = "asking" if progress.asking else "working"
        self._note_waiting(progress)
        if time.monotonic() >= self._rest_at:
            state = "parked"
        progress.is_at_rest = state == "parked"
        text = await in_thread(lambda: progress.model_dump_json(exclude_none=True).encode())
        inbox = await self._table.write(self._row.id, self._row.stretch, text, state, handled)
        self.progress = progress
        if inbox is None or (state == "parked" and not inbox):
            return None
        self._handled -= handled
        while self._awaited:
            self._awaited.pop().set()
        return inbox

    def _note_waiting(self, progress: Progress) -> None:
        only_waits = progress.only_waits() and not self._is_changed
        for delegation in self._delegations.values():
            (delegation.stopwatch.pause if only_waits else delegation.stopwatch.run)()
        # An approver in code may hold on to a request, to decide it later.
        if only_waits and progress.can_go_on_later() and not self.work.approvals.approver:
            self._rest_at = min(self._rest_at, time.monotonic() + REST_AFTER_SECONDS)
        else:
            self._rest_at = math.inf

    async def _progress_now(self, pending: Mapping[str, tuple[Asking, PendingCall]]) -> Progress:
        settled = {key for key, record in self._stored.items() if record.outcome.settled}
        live = [each for each in self._delegations.values() if each.id not in settled]
        new = [each.record() for each in live]
        # A call that waited, and that this stretch has not come back to, is waiting still.
        earlier = [each for each in self.progress.asking if self._has_not_reached(each)]
        changes = {
            "steering": self._steering | {each.id: list(each.steering) for each in live},
            "unresumable": [each.id for each in live if not traits_of(each.agent).can_resume],
            "seconds": self.seconds | {each.id: each.stopwatch.seconds for each in live},
        }
        records = await in_thread(partial(self._as_stored, new))
        state = await in_thread(self._state_as_stored)
        progress = self.progress.model_copy(update=changes | {"records": records, "state": state})
        if _steps_in(records) > _steps_in(self.progress.records):
            progress.restarts = 0
        progress.asking = earlier
        for asking, call in pending.values():
            stored = progress.call_of(asking)
            if stored and stored[1].arguments == json_text(call.call.arguments):
                progress.asking.append(asking)
            else:
                call.refuse(UNSTORABLE)
        return progress

    def _as_stored(self, new: list[DelegationRecord]) -> list[DelegationRecord]:
        for record in new:
            allowed = as_allowed(record, self._access)
            if not record.outcome.settled and _lacks_steps(allowed, of=record):
                allowed = allowed.model_copy(update={"retention": _CUT_BY_POLICY})
            self._stored[record.delegation_id] = allowed
        items = list(map(Encoded, self._stored.values()))
        fitted = fit(items, self.progress.max_bytes)
        return [(kept or item.bare).record for kept, item in zip(fitted, items, strict=True)]

    def _state_as_stored(self) -> list[Change]:
        stored = StateLog(self.progress.state)
        news = filter(stored.is_news, self.state.changes())
        stored.take([change_as_allowed(change, self._access) for change in news])
        return stored.changes()

    def _has_not_reached(self, asking: Asking) -> bool:
        """Whether a call that waited in the last stretch has yet to be asked about in this one."""
        live = self._delegations.get(asking.delegation_id)
        record = live.record() if live else self._stored[asking.delegation_id]
        call = next(iter(calls_in(record.transcript)[asking.number :]), None)
        is_open = call is not None and is_unfinished(call) and not call.approval
        was_waiting = (asking.delegation_id, asking.number) in self.waiting
        is_unreached = was_waiting and asking.key not in self._reached
        return is_open and is_unreached and not record.outcome.settled

    def _pending(self) -> dict[str, tuple[Asking, PendingCall]]:
        found = {}
        for delegation in self._delegations.values():
            for call in (call for call in delegation.asking if not call.decided.done()):
                number = delegation.transcript.number_of(call.call)
                asking = Asking(delegation_id=delegation.id, number=number)
                asking.is_a_question = call.is_a_question
                asking.error = self._errors.get(asking.key)
                found[asking.key] = asking, call
        self._reached.update(found)
        return found

    def _read_inbox(self) -> None:
        pending = self._pending()
        for letter in self._inbox:
            if letter["id"] not in self._handled and self._handle(letter, pending):
                self._handled.add(letter["id"])
                self._is_changed = True

    def _handle(self, letter: Letter, pending: Mapping[str, tuple[Asking, PendingCall]]) -> bool:
        """False if what it is for has yet to be taken up again."""
        if letter["kind"] == "decide":
            if letter["id"] in pending:
                self._errors[letter["id"]] = _decide(pending[letter["id"]][1].request, letter)
                return True
            return not any(
                each.key == letter["id"] and self._has_not_reached(each)
                for each in self.progress.asking
            )
        to = letter.get("to", self._row.id)
        delegation = self._delegations.get(to)
        if delegation is None:
            return to not in self._stored or self._stored[to].outcome.settled
        if letter["kind"] == "stop":
            delegation.stop("cancelled", "Stopped on request.")
        elif letter["kind"] == "expire":
            delegation.stop("timed_out", EXPIRED)
        elif letter["kind"] == "clear":
            delegation.clear_steering()
        elif letter["kind"] == "steer":
            with suppress(ValueError):  # It has ended since.
                delegation.steer(letter["text"])
        return True


def as_allowed(record: DelegationRecord, access: Access) -> DelegationRecord:
    """If the redactor fails, only that there was such a delegation."""
    try:
        return access.redacted(record)
    except RedactionFault as fault:
        outcome = Outcome(status=record.outcome.status, error=f"It was not saved: {fault}.")
        bare = without_transcript(record, "redacted")
        return bare.model_copy(update={"task": "", "outcome": outcome})


def _lacks_steps(allowed: DelegationRecord, of: DelegationRecord) -> bool:
    """A model that went on from such a transcript would do things again."""

    def steps(record: DelegationRecord) -> list[str]:
        given = [e for e in record.transcript[:1] if isinstance(e, Message) and e.role == "user"]
        return ["task"] * len(given) + [call.name for call in calls_in(record.transcript)]

    return bool(allowed.transcript) and steps(allowed) != steps(of)


def _decide(request: ApprovalRequest, letter: Letter) -> str | None:
    """Returns what was wrong with the decision, if anything."""
    try:
        if "answer" in letter:
            request.answer(letter["answer"], by=letter["by"])
        elif letter["approve"]:
            request.approve(letter["arguments"], by=letter["by"])
        else:
            request.reject(letter["reason"], by=letter["by"])
    except ValueError as error:
        return str(error)
    return None


def _steps_in(records: Iterable[DelegationRecord]) -> int:
    return sum(not is_unfinished(call) for each in records for call in calls_in(each.transcript))
