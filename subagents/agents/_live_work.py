"""The work under way in one conversation, and who is told of it."""

import asyncio
from collections.abc import Container, Sequence
from typing import Protocol
from weakref import WeakValueDictionary

from chatlas import Turn

from ..files import LocalFiles
from ..records import DelegationRecord, Settled
from ..runtime import Approvals, Change, Delegation, Job, StateLog, finish_background
from ._handoff import Stack
from ._memory import Revision
from ._reply import Reply


class Listener(Protocol):
    """None of these may block."""

    def changed(self, job: Job | None) -> None:
        """A job has started, taken a step or ended. None stands for the lead's turns."""

    def wrote(self, delegation_id: str) -> None: ...

    def add_turns(self, turns: list[Turn]) -> None:
        """A reply has ended with these."""


class Steerable(Protocol):
    """A running delegation, in this process or in a background job."""

    @property
    def steering(self) -> Sequence[str]: ...

    def stop(self, status: Settled, cause: str | None = None) -> None: ...

    def steer(self, message: str) -> None: ...

    def clear_steering(self) -> list[str]: ...


class Keeper(Protocol):
    """The conversation that the work is in."""

    def saved_record(self, delegation_id: str) -> DelegationRecord | None:
        """For a model, so it is the policy for saves that decides."""

    def saved_outlines(self) -> list[DelegationRecord]:
        """The same for at least those that have files, without their transcripts."""

    def saved_state(self) -> list[Change]:
        """The same for its state."""

    def in_a_job(self, delegation_id: str) -> Steerable | None: ...


class LiveWork:
    """A lead has one at a time. Where work outlives its tab, leads take it up and let it go."""

    def __init__(self) -> None:
        self.loop: asyncio.AbstractEventLoop | None = None  # where it runs
        self.approvals = Approvals()
        self.stack = Stack()
        self.reply: Reply | None = None  # the one under way
        self.unpriced: set[str] = set()  # models that were seen to escape a cost limit
        self.noted: Revision | None = None  # from the last message, while it can be undone
        self.keeper: Keeper | None = None
        self.listeners: list[Listener] = []
        self._delegations: dict[str, Delegation] = {}
        self._files: WeakValueDictionary[str | None, LocalFiles] = WeakValueDictionary()
        self._latest_files: LocalFiles | None = None  # Others last while work holds them.
        self._states: WeakValueDictionary[str, StateLog] = WeakValueDictionary()
        self._latest_state: StateLog | None = None

    @property
    def is_idle(self) -> bool:
        return self.reply is None and all(each.ended for each in self._delegations.values())

    def changed(self, job: Job | None = None) -> None:
        self.loop = (job and job.loop) or self.loop
        if isinstance(job, Delegation):
            self._delegations[job.id] = job
        elif isinstance(job, Reply):
            self.reply = None if job.ended else job
        for listener in list(self.listeners):
            listener.changed(job)

    def wrote(self, delegation_id: str) -> None:
        for listener in self.listeners:
            listener.wrote(delegation_id)

    def add_turns(self, turns: list[Turn]) -> None:
        for listener in self.listeners:
            listener.add_turns(turns)

    def of(self, conversation_id: str | None) -> list[Delegation]:
        """One conversation's delegations, in start order.

        An app with its own reply loop may change its lead's conversation while work goes on.
        """
        return [d for d in self._delegations.values() if d.tree.conversation_id == conversation_id]

    def record_of(self, delegation_id: str) -> DelegationRecord | None:
        live = self._delegations.get(delegation_id)
        if live:
            return live.record(stub=True)
        return self.keeper.saved_record(delegation_id) if self.keeper else None

    def outlines_in(self, conversation_id: str | None) -> list[DelegationRecord]:
        saved = self.keeper.saved_outlines() if self.keeper and conversation_id else []
        live = [delegation.record(stub=True) for delegation in self.of(conversation_id)]
        return list({record.delegation_id: record for record in (*saved, *live)}.values())

    def files_of(self, conversation_id: str | None) -> LocalFiles:
        self._latest_files = self._files.setdefault(conversation_id, LocalFiles())
        return self._latest_files

    def state_of(self, conversation_id: str) -> StateLog:
        self._latest_state = self._states.setdefault(conversation_id, StateLog())
        return self._latest_state

    def state_changes(self, conversation_id: str | None) -> list[Change]:
        log = self._states.get(conversation_id or "")
        return log.changes() if log else []

    def forget_files(self, conversation_id: str | None) -> LocalFiles | None:
        return self._files.pop(conversation_id, None)

    def find(self, delegation_id: str | None) -> Steerable:
        """None stands for the reply."""
        if delegation_id is None:
            if self.reply is None:
                raise ValueError("No reply is under way, so there is nothing to add to.")
            return self.reply
        found: Steerable | None = self._delegations.get(delegation_id)
        if found is None and self.keeper:
            found = self.keeper.in_a_job(delegation_id)
        if found is None:
            raise ValueError(f"This lead is running no delegation {delegation_id!r}.")
        return found

    async def finish_background(self, seconds: float) -> None:
        await finish_background(lambda work: self._delegations.get(work.id) is work, seconds)

    def stop_reply(self, status: Settled, cause: str | None = None) -> None:
        if self.reply:
            self.reply.stop(status, cause)

    def stop_all(self, status: Settled, cause: str | None = None) -> None:
        self.stop_reply(status, cause)
        for delegation in list(self._delegations.values()):
            delegation.stop(status, cause)

    def move(self, old_id: str, new_id: str) -> None:
        self._files[new_id] = self.files_of(old_id)
        self._states[new_id] = self.state_of(old_id)
        for job in (self.reply, *self.of(old_id)):
            if job and job.tree.conversation_id == old_id:
                job.tree.conversation_id = new_id

    def release(self, delegation_ids: Container[str]) -> None:
        """Forget settled delegations, to free their memory."""
        self._delegations = {
            key: delegation
            for key, delegation in self._delegations.items()
            if not (delegation.ended and key in delegation_ids)
        }
