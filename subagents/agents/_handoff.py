"""Handoffs: delegations that take the user's messages until they end."""

import asyncio
from typing import Protocol

from chatlas import Turn
from chatlas.types import ContentText

from ..models import Chunk
from ..records import Outcome, well_formed
from ..runtime import Agent, Delegation, Job, Refusals, current_call
from ._handoff_turns import return_turns

NO_SUMMARY = "It left no summary."


class HostReply(Protocol):
    """The reply in which a handed-off agent's words appear."""

    steering: list[str]

    def speak(self, speaker: "Handoff", text: str) -> None: ...

    def pass_steering_to(self, speaker: "Handoff") -> list[str]: ...


class Stack:
    """The agents that have been handed one lead's conversation, the active one last."""

    def __init__(self) -> None:
        self.handoffs: list[Handoff] = []
        self.host_reply: HostReply | None = None  # None while it is the user's turn, or the lead's
        self._returns: dict[str | None, list[Turn]] = {}  # by the id of the job that resumes
        self._changed: asyncio.Event | None = None

    @property
    def active(self) -> "Handoff | None":
        return next((h for h in reversed(self.handoffs) if h.summary is None), None)

    def push(
        self, agent: Agent, task: str, parent: Job, delegation_id: str | None = None
    ) -> "Handoff":
        """The agent starts work once `parent` has finished its turn."""
        active = self.active
        if parent.id != (active and active.id):
            holder = f" {active.name} has it." if active else ""
            raise ValueError(f"{parent.name} cannot hand off a conversation it lacks.{holder}")
        self.handoffs.append(Handoff(self, agent, task, parent, delegation_id))
        self.notify()
        return self.handoffs[-1]

    def join(self, reply: Job, question: Turn) -> None:
        """Put the stack under a new reply's limits and its Stop, and pass on its question."""
        bottom = self.handoffs[0]
        reply.children.append(bottom)
        bottom.budget.parent = reply.budget
        for handoff in self.handoffs:
            handoff.tree.refusals = Refusals()
            handoff.tree.files = reply.tree.files
            if handoff.tree.conversation_id is None:
                handoff.tree.conversation_id = reply.tree.conversation_id
        self.handoffs[-1].hear(question)

    async def run(self, host_reply: HostReply) -> None:
        """Let the agents work, until one waits for the user or all have ended."""
        self.host_reply = host_reply
        self.notify()
        try:
            while self.host_reply is host_reply and self.handoffs:
                self.handoffs[0].start()
                await self.change()
        finally:
            if self.host_reply is host_reply:
                self.host_reply = None

    def recover(self, returns: list[Turn]) -> None:
        """For the lead, unless it has been told already."""
        if returns:
            self._returns.setdefault(None, returns)

    def take_returns(self, job: Job) -> list[Turn]:
        """The summaries of the handoffs that `job` made, as turns to add to its own."""
        return self._returns.pop(job.id, [])

    def clear(self) -> None:
        if self.handoffs:
            self.handoffs[0].stop("interrupted")
        self._returns.clear()

    def pop(self, handoff: "Handoff") -> None:
        self.handoffs.remove(handoff)
        self._returns.pop(handoff.id, None)
        record = handoff.record()
        turns = return_turns(handoff.name, record.outcome, handoff.tree)
        self._returns.setdefault(record.parent_id, []).extend(turns)
        self.notify()

    async def change(self) -> None:
        self._changed = self._changed or asyncio.Event()
        await self._changed.wait()

    def notify(self) -> None:
        if self._changed:
            self._changed.set()
            self._changed = None


class Handoff(Delegation):
    summary: str | None = None  # once it has been told to end
    _question: Turn | None = None

    def __init__(
        self, stack: Stack, agent: Agent, task: str, parent: Job, delegation_id: str | None
    ) -> None:
        self._stack = stack
        super().__init__(agent, task, parent, delegation_id=delegation_id)

    def hear(self, question: Turn) -> None:
        self._question = question
        first, *rest = question.contents
        if isinstance(first, ContentText):
            self.transcript.add_message(first.text, rest)
        else:
            self.transcript.add_message("", question.contents)

    def end(self, summary: str) -> None:
        if self.ended or self.summary is not None:
            raise RuntimeError(f"The handoff to {self.name} has already ended.")
        self.summary = well_formed(summary).strip() or NO_SUMMARY
        call = current_call.get(None)
        if call and call.job is self and self._stack.active in (None, self.parent):
            self.tree.changed(self)  # One of its own tools: the others of that turn may finish.
        else:
            self._settle(Outcome(status="completed", answer=self.summary))
            self._cancel()

    def emit(self, chunk: Chunk) -> None:
        super().emit(chunk)
        if isinstance(chunk, str) and not self.ended and self._stack.host_reply:
            self._stack.host_reply.speak(self, chunk)

    async def proceed(self, turns: list[Turn], *, answered: bool) -> bool:
        stack, due = self._stack, not answered
        while self.summary is None:
            returns = stack.take_returns(self)
            turns += returns
            due = due or bool(returns)
            if stack.host_reply:
                if stack.handoffs[-1] is not self:
                    stack.handoffs[stack.handoffs.index(self) + 1].start()
                elif due or self._question or self.steering or stack.host_reply.steering:
                    self._show("running")
                    stack.host_reply.speak(self, "\n\n")
                    return True
                else:
                    stack.host_reply = None
                    stack.notify()
            self.budget.give_up_slot()
            self.transcript.close()
            self._show("waiting")
            await stack.change()
        return False

    def take_messages(self) -> list[Turn]:
        question, self._question = self._question, None
        if self._stack.host_reply:
            self.steering += self._stack.host_reply.pass_steering_to(self)
        return [*filter(None, [question]), *super().take_messages()]

    def _begin(self) -> None:
        self._show("waiting")

    async def _answer(self) -> str:
        said = await super()._answer()
        return self.summary or said

    def _after_settling(self) -> None:
        self._stack.pop(self)
