"""The life of one delegation. Every kind of agent is started, stopped and recorded here."""

import asyncio
import logging
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Protocol, runtime_checkable

from chatlas import ContentToolRequest, ContentToolResult
from chatlas.types import Content

from ..records import DelegationRecord, Outcome, Reference, Retention
from ..records._models import Settled, Unsettled
from ..records._text import well_formed
from ._errors import LimitReached, describe
from ._job import Job, Tree
from ._large import offload, refer
from ._limits import Budget, Limits
from ._marks import new_id
from ._model import Chunk, Model
from ._transcript import Transcript
from ._values import plain_off_loop, text_of, with_text

log = logging.getLogger("subagents")


@runtime_checkable
class Agent(Protocol):
    """Anything that can be handed a task."""

    @property
    def name(self) -> str: ...

    @property
    def description(self) -> str: ...

    @property
    def limits(self) -> Limits | None: ...

    async def _run(self, delegation: "Delegation") -> str:
        """Do `delegation.task` and return the answer. An exception becomes the outcome."""


class Delegation(Job):
    """One run of an agent. It starts as soon as the limits let it, and settles exactly once."""

    def __init__(
        self,
        agent: Agent,
        task: str,
        tree: Tree,
        model: Model,
        above: Budget,
        *,
        attachments: Sequence[Content] = (),
        parent: Job | None = None,
        delegation_id: str | None = None,
    ) -> None:
        """Raises `LimitReached` if the budget `above` allows no more delegations."""
        super().__init__(tree, model, above.for_child(agent.limits))
        self.attachments = attachments
        self.id = delegation_id or new_id()
        self.task = well_formed(task)
        self._transcript = Transcript(self.task, attachments)
        self._record = DelegationRecord(
            delegation_id=self.id,
            parent_id=parent.id if isinstance(parent, Delegation) else None,
            anchor=tree.anchor,
            agent=agent.name,
            task=self.task,
            started_at=datetime.now(UTC),
            outcome=Outcome(status="running"),
            retention=Retention(transcript="omitted", reason="unfinished"),
        )
        self._settled = asyncio.Event()
        self._timers: list[asyncio.TimerHandle] = []
        self._worker = asyncio.create_task(self._work(agent))
        if parent:
            parent.children.append(self)
        tree.changed(self)

    def record(self, *, stub: bool = False) -> DelegationRecord:
        """The record as it stands. The `stub` of a running one has no transcript."""
        return self._record if self.ended else self._now(with_transcript=not stub)

    async def wait(self) -> DelegationRecord:
        """The settled record. Cancelling the wait cancels the delegation."""
        try:
            await self._settled.wait()
        finally:
            self.stop("cancelled")
        return self._record

    def stop(self, status: Settled, cause: str | None = None) -> None:
        if not self.ended:
            answer = self._transcript.written() or None
            self._settle(Outcome(status=status, answer=answer, error=cause))
            self._worker.cancel()

    def keep_time(self, budget: Budget) -> None:
        """Stop when the budget's timeout, counted from now, has passed."""
        if budget.timeout:
            later = asyncio.get_running_loop().call_later
            self._timers.append(
                later(budget.timeout, self.stop, "timed_out", str(budget.out_of_time()))
            )

    def emit(self, chunk: Chunk) -> None:
        if not self.ended:
            self._transcript.add(chunk)
            if isinstance(chunk, ContentToolRequest):
                self.tree.changed(self)

    async def after_tool(self, result: ContentToolResult) -> ContentToolResult:
        if self.ended:  # The tool outlived a stop.
            return result
        result = await plain_off_loop(result)

        def holder(text: str, reference: Reference) -> DelegationRecord:
            entry = self._transcript.finished_call(with_text(result, text), reference)
            return self._record.model_copy(
                update={"transcript": (self._transcript.task, entry), "retention": Retention()}
            )

        text, reference = await offload(self.tree, text_of(result), holder)
        if reference:
            result = with_text(result, text)
        if not self.ended:
            self._transcript.finish_call(result, reference)
            self.tree.changed(self)
        return refer(result, reference) if reference else result

    async def _work(self, agent: Agent) -> None:
        status: Settled = "completed"
        error = None
        try:
            await self._wait_for_turn()
            self.keep_time(self.budget)
            answer = well_formed(await agent._run(self))
        except Exception as fault:
            status = "limit_reached" if isinstance(fault, LimitReached) else "failed"
            answer, error = self._transcript.written(), describe(fault)
            log.info("Delegation %s ended with %s.", self.id, type(fault).__name__)
        except asyncio.CancelledError:
            self.stop("cancelled")
            raise
        finally:
            self.budget.give_up_slot()

        def holder(text: str, reference: Reference) -> DelegationRecord:
            outcome = Outcome(status=status, answer=text, error=error, reference=reference)
            return self._record.model_copy(update={"outcome": outcome})

        preview, reference = await offload(self.tree, answer, holder)
        if reference:
            self._transcript.replace_answer(answer, preview)
        said = preview if preview or status == "completed" else None
        self._settle(Outcome(status=status, answer=said, error=error, reference=reference))

    async def _wait_for_turn(self) -> None:
        queued = self.budget.must_queue()
        if queued:
            self._show("queued")
        await self.budget.take_slot()
        if queued:
            self._show("running")

    def _show(self, status: Unsettled) -> None:
        self._record = self._record.model_copy(update={"outcome": Outcome(status=status)})
        self.tree.changed(self)

    def _settle(self, outcome: Outcome) -> None:
        if self.ended:
            return
        self.ended = True
        for timer in self._timers:
            timer.cancel()
        self.stop_children(outcome.status, outcome.error)
        ending = {"outcome": outcome, "ended_at": datetime.now(UTC)}
        self._record = self._now(with_transcript=True).model_copy(update=ending)
        self._settled.set()
        self.tree.changed(self)

    def _now(self, *, with_transcript: bool) -> DelegationRecord:
        fields: dict[str, object] = {"usage": self.usage, "model": self.model.name}
        if with_transcript:
            fields["transcript"] = self._transcript.entries(running=not self.ended)
            fields["retention"] = Retention()
        return self._record.model_copy(update=fields)
