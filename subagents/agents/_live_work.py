"""The work that one lead has started, and who is watching it."""

import asyncio
from collections.abc import Callable, Container

from ..records import DelegationRecord, Settled
from ..runtime import (
    Allowance,
    Approvals,
    Approver,
    Delegation,
    Job,
    ResultStore,
    finish_background,
)
from ._handoff import Stack
from ._reply import Reply

Listener = Callable[[Job | None], None]


class LiveWork:
    def __init__(self, approver: Approver | None = None) -> None:
        self.loop: asyncio.AbstractEventLoop | None = None  # where its work runs
        self.approvals = Approvals(approver)
        self.stack = Stack()
        self.reply: Reply | None = None  # the one under way
        self.results: ResultStore | None = None
        self.allowance: Allowance | None = None
        self.unpriced: set[str] = set()  # models that were seen to escape a cost limit
        # Each is told which job changed, or None if the lead's turns did. None may block.
        self.listeners: list[Listener] = []
        # Each is told a delegation's id, for each chunk of its text.
        self.text_listeners: list[Callable[[str], None]] = []
        self.find_saved: Callable[[str], DelegationRecord | None] = lambda _: None
        self._delegations: dict[str, Delegation] = {}

    def changed(self, job: Job | None = None) -> None:
        self.loop = (job and job.loop) or self.loop
        if isinstance(job, Delegation):
            self._delegations[job.id] = job
        elif isinstance(job, Reply):
            self.reply = None if job.ended else job
        for listener in self.listeners:
            listener(job)

    def wrote(self, delegation_id: str) -> None:
        for listener in self.text_listeners:
            listener(delegation_id)

    def of(self, conversation_id: str | None) -> list[Delegation]:
        """One conversation's delegations, in start order."""
        return [d for d in self._delegations.values() if d.tree.conversation_id == conversation_id]

    def find(self, delegation_id: str) -> Delegation:
        if delegation_id not in self._delegations:
            raise ValueError(f"This lead is running no delegation {delegation_id!r}.")
        return self._delegations[delegation_id]

    def record_of(self, delegation_id: str) -> DelegationRecord | None:
        live = self._delegations.get(delegation_id)
        return live.record(stub=True) if live else self.find_saved(delegation_id)

    async def finish_background(self, seconds: float) -> None:
        await finish_background(lambda work: work.tree.approvals is self.approvals, seconds)

    def stop_reply(self, status: Settled) -> None:
        if self.reply:
            self.reply.stop(status)

    def stop_all(self, status: Settled) -> None:
        self.stop_reply(status)
        for delegation in list(self._delegations.values()):
            delegation.stop(status)

    def move(self, old_id: str, new_id: str) -> None:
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
