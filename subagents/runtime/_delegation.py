"""The life of one delegation. Every kind of agent is started, stopped and recorded here."""

import asyncio
import logging
import re
import time
from collections.abc import Callable, Iterable, Sequence, Sized
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Literal, Protocol, TypeGuard

from chatlas import ContentToolRequest, ContentToolResult, Turn, UserTurn
from chatlas.types import Content
from pydantic import JsonValue

from .._errors import LimitReached, describe
from ..models import AnyChat, Chunk, mark_failed, model_attributes
from ..records import (
    Approval,
    DelegationRecord,
    File,
    Message,
    Outcome,
    Reference,
    Retention,
    Settled,
    Step,
    Unsettled,
    well_formed,
    with_files,
)
from ..tools import noting_files, plain_off_loop, text_of, with_text
from ._job import Job, outside_any_call
from ._large import offload, preview_at_work, refer
from ._limits import Budget, Limits
from ._marks import new_id
from ._stopwatch import Stopwatch
from ._tracing import agent_span
from ._transcript import Transcript

MAX_STEERING_CHARS = 10_000
MAX_STEERING_QUEUE = 20

log = logging.getLogger("subagents")


@dataclass(frozen=True, kw_only=True)
class Traits:
    """What others may need to know of an agent before it runs."""

    agents: Sequence["Agent"] = ()  # those that it may start
    uses_model: bool = True  # whether it makes requests itself, so that its record names a model
    has_model_parts: bool = False  # such as a team's manager, which makes them in its place
    chat: AnyChat | None = None  # its own model, in place of its parent's
    handoff: bool = False  # whether a model hands it the conversation, instead of delegating
    background: bool = False  # whether the lead goes on without waiting for it
    can_resume: bool = False  # from its transcript, in another process
    started_by_a_person: bool = False  # whether a model's call to it needs approval


class Agent(Protocol):
    """Anything that can be handed a task. Subclass it for the defaults.

    Its methods' names start with an underscore since they are for the runtime, not for users.
    """

    name: str
    description: str  # what a delegating model chooses it by
    limits: Limits | None = None

    async def _run(self, delegation: "Delegation") -> str:
        """Do `delegation.task` and return the answer. An exception becomes the outcome."""

    def _traits(self) -> Traits:
        return Traits()


def is_agent(candidate: object) -> TypeGuard[Agent]:
    return all(hasattr(candidate, name) for name in ("name", "description", "limits", "_run"))


def traits_of(agent: Agent) -> Traits:
    if hasattr(agent, "_traits"):
        return agent._traits()  # noqa: SLF001
    # One that was written for release 0.1 has attributes instead, if anything.
    return Traits(
        uses_model=getattr(agent, "_uses_model", True),
        handoff=getattr(agent, "handoff", False),
    )


async def run_as(agent: Agent, delegation: "Delegation") -> str:
    return well_formed(await agent._run(delegation))  # noqa: SLF001


def check_name(name: object) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"\S(.{0,126}\S)?", name):
        raise ValueError(f"An agent's name must be one line of 1 to 128 characters: {name!r}.")


def checked_steering(message: object, waiting: Sized) -> str:
    if not isinstance(message, str) or not 0 < len(message.strip()) <= MAX_STEERING_CHARS:
        raise ValueError(f"The message must be text of 1 to {MAX_STEERING_CHARS:,} characters.")
    if len(waiting) >= MAX_STEERING_QUEUE:
        raise ValueError(f"{MAX_STEERING_QUEUE} messages are already waiting.")
    return well_formed(message.strip())


class Delegation(Job):
    """One run of an agent. It starts as soon as the limits let it, and settles exactly once."""

    id: str

    def __init__(
        self,
        agent: Agent,
        task: str,
        parent: Job,
        *,
        attachments: Sequence[Content] = (),
        delegation_id: str | None = None,
        defaults: Limits | None = None,
        earlier: Sequence[DelegationRecord] = (),
        background: bool = False,
        direct: bool = False,
    ) -> None:
        """Raises `LimitReached` if the parent's budget allows no more delegations.

        `earlier` are the records that it follows up, oldest first.
        """
        budget = parent.budget.for_child(agent.limits, defaults)
        super().__init__(parent.tree, parent.model.for_child(), budget, parent.permissions)
        self.id = delegation_id or new_id()
        self.name = self.memory_name = agent.name
        self.parent = parent
        self.data = {}
        self.agent = agent
        self.task = well_formed(task)
        self.attachments = attachments
        self.earlier = earlier
        self.lent_agents: Sequence[Agent] = ()  # that it may start, beside its own
        self.steering: list[str] = []  # until its next request
        self.learners = parent.learners
        self._uses_model = traits_of(agent).uses_model
        self.transcript = Transcript(self.task, attachments)
        self.so_far: Callable[[], str] = self.transcript.written  # its answer, if cut short
        self.on_steering: Callable[[], None] | None = None  # for one that makes no requests
        self.steps: Callable[[], tuple[Step, ...]] = tuple  # a team's parts, as they stand
        self.answer_data: JsonValue = None  # its answer, if that is typed
        self._files: dict[tuple[str | None, str], File] = {}  # by their makers and names
        self._record = DelegationRecord(
            delegation_id=self.id,
            parent_id=parent.id,
            anchor=self.tree.anchor,
            agent=agent.name,
            task=self.task,
            started_at=datetime.now(UTC),
            outcome=Outcome(status="running"),
            retention=Retention(transcript="omitted", reason="unfinished"),
            background=background or None,
            direct=direct or None,
            continues=earlier[-1].delegation_id if earlier else None,
        )
        self.is_resumed = False
        journal = self.tree.journal
        self.stopwatch = Stopwatch(journal.seconds.get(self.id, 0) if journal else 0)
        self._queued_seconds = 0.0
        self._in_status_since = time.monotonic()
        if journal and self.id in journal.records:
            self._take_up(journal.records[self.id])
        self._settled = asyncio.Event()
        self.worker: asyncio.Task[None] | None = None
        self._join_parent(parent)
        self._begin()

    def start(self) -> None:
        if self.worker is None and not self.ended:
            self.loop = asyncio.get_running_loop()
            self.worker = asyncio.create_task(self._traced_work(), context=outside_any_call())

    def record(self, *, stub: bool = False) -> DelegationRecord:
        """The record as it stands. The `stub` of a running one has no transcript."""
        return self._record if self.ended else self._now(with_transcript=not stub)

    @property
    def status(self) -> Settled | Unsettled:
        return self._record.outcome.status

    def maker(self, call: ContentToolRequest, file: File) -> DelegationRecord:
        return self._record.model_copy(update={"transcript": self.transcript.making(call, file)})

    def add_files(self, files: Iterable[File]) -> None:
        for file in files:
            self._files.pop((file.made_by, file.name), None)  # A new version goes last.
            self._files[file.made_by, file.name] = file

    def note_message(self, text: str) -> None:
        """Put on record what the agent is told after its task."""
        self.transcript.add_message(text, ())

    async def wait(self) -> DelegationRecord:
        """The settled record. Cancelling the wait cancels the delegation."""
        try:
            await self._settled.wait()
        finally:
            self.stop("cancelled")
        return self._record

    def stop(self, status: Settled, cause: str | None = None) -> None:
        if not self.ended:
            answer = self.so_far() or None
            self._settle(Outcome(status=status, answer=answer, error=cause))
            self._cancel()

    def steer(self, message: str) -> None:
        text = checked_steering(message, self.steering)
        if self.ended:
            raise ValueError(f"{self.name} has already ended, so the message was not sent.")
        self.steering.append(text)
        if self.on_steering:
            self.on_steering()
        self.tree.changed(self)

    def clear_steering(self) -> list[str]:
        cleared, self.steering = self.steering, []
        self.tree.changed(self)
        return cleared

    def keep_time(self, budget: Budget) -> None:
        """Stop when the budget's timeout has passed."""
        if budget.timeout:
            time_out = partial(self.stop, "timed_out", str(budget.out_of_time()))
            self.stopwatch.ring_at(budget.timeout + self._queued_seconds, time_out)

    def emit(self, chunk: Chunk) -> None:
        if not self.ended:
            self.transcript.add(chunk)
            if isinstance(chunk, ContentToolRequest):
                self.tree.changed(self)
            else:
                self.tree.wrote(self.id)

    def was_reasoning(self, text: str) -> None:
        if not self.ended:
            self.transcript.was_reasoning(text)

    def notify(self, notice: str) -> None:
        if not self.ended:
            self.transcript.append(Message(role="user", text=notice, notice=True))

    def equip(self, prompt: str | None, tools: Iterable[str]) -> None:
        self.transcript.equip(prompt, tools)
        self.tree.wrote(self.id)

    async def proceed(self, turns: list[Turn], *, answered: bool) -> bool:
        if not answered or self.steering:
            return True
        complaint = self.review and await self.review.complaint_about(turns[-1].text)
        if complaint:
            turns.append(UserTurn(complaint))
            self.note_message(complaint)
        return bool(complaint or self.steering)

    def take_messages(self) -> list[Turn]:
        if not self.steering:
            return []
        return [UserTurn("\n\n".join(self._put_steering_on_record("delivered")))]

    def on_approval(self, call: ContentToolRequest, decision: Approval | None) -> None:
        if not self.ended:
            if decision:
                self.transcript.decide(call, decision)
            self._show("waiting" if self.asking else "running")

    async def after_tool(self, result: ContentToolResult) -> ContentToolResult:
        if self.ended:  # The tool outlived a stop.
            return result
        result = await plain_off_loop(result)

        def holder(text: str, reference: Reference) -> DelegationRecord:
            entry = self.transcript.finished_call(with_text(result, text), reference)
            return self._record.model_copy(
                update={"transcript": (self.transcript.task, entry), "retention": Retention()}
            )

        text, reference = await offload(self.tree, text_of(result), holder)
        if reference:
            result = with_text(result, text)
        if not self.ended:
            self.transcript.finish_call(result, reference)
            self.tree.changed(self)
        if reference:
            result = with_text(result, preview_at_work(self.tree, text, reference))
            result = refer(result, reference)
        return noting_files(result)

    def _take_up(self, left: DelegationRecord) -> None:
        """Go on from what an earlier process left."""
        self._record = self._record.model_copy(
            update={"started_at": left.started_at, "worked_seconds": left.worked_seconds}
        )
        self.add_files(left.outcome.files)
        if left.transcript:
            self.is_resumed = True
            self.usage = left.usage
            self.budget.charge_usage(left.usage)
            self.transcript.start_from(left.transcript)

    def _join_parent(self, parent: Job) -> None:
        parent.children.append(self)

    def _begin(self) -> None:
        self.start()
        self.tree.changed(self)

    async def _answer(self) -> str:
        await self.tree.before_effect()
        return await run_as(self.agent, self)

    def _after_settling(self) -> None:
        pass

    def _cancel(self) -> None:
        if self.worker:
            self.worker.cancel()

    def _put_steering_on_record(self, fate: Literal["delivered", "undelivered"]) -> list[str]:
        for text in self.steering:
            self.transcript.append(Message(role="user", text=text, steering=fate))
        return self.clear_steering()

    async def _traced_work(self) -> None:
        with agent_span(self) as span:
            span.set_attribute("subagents.delegation.id", self.id)
            try:
                await self._work()
            finally:
                span.set_attributes(model_attributes(self.model.provider))  # It may have its own.
                span.set_attribute("subagents.status", self.status)
                if self.status in ("failed", "timed_out", "limit_reached"):
                    mark_failed(span, self.status)

    async def _work(self) -> None:
        status: Settled = "completed"
        error = None
        try:
            await self._wait_for_turn()
            self.keep_time(self.budget)
            answer = await self._answer()
        except Exception as fault:
            status = "limit_reached" if isinstance(fault, LimitReached) else "failed"
            answer, error = self.so_far(), describe(fault)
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
            self.transcript.replace_answer(answer, preview)
        said = preview if preview or status == "completed" else None
        data = self.answer_data if status == "completed" else None
        outcome = Outcome(status=status, answer=said, error=error, reference=reference, data=data)
        self._settle(outcome)

    async def _wait_for_turn(self) -> None:
        queued = self.budget.must_queue()
        if queued:
            self._show("queued")
        before = self.stopwatch.seconds
        await self.budget.take_slot()
        if queued:
            self._queued_seconds = self.stopwatch.seconds - before
            self._show("running")

    def _show(self, status: Unsettled) -> None:
        if self.ended:
            return
        self._count_time(will_wait=status != "running")
        self._record = self._record.model_copy(update={"outcome": Outcome(status=status)})
        self.tree.changed(self)

    def _count_time(self, *, will_wait: bool) -> None:
        """Before its status changes. One that never waits has worked from its start to its end."""
        if will_wait or self._record.worked_seconds is not None:
            now, worked = time.monotonic(), self._record.worked_seconds or 0
            worked += now - self._in_status_since if self.status == "running" else 0
            self._in_status_since = now
            self._record = self._record.model_copy(update={"worked_seconds": round(worked, 3)})

    def _settle(self, outcome: Outcome) -> None:
        if self.ended:
            return
        self.withdraw_questions()
        if self.steering:
            self._put_steering_on_record("undelivered")
        self.ended = True
        self.stopwatch.end()
        self.workspace.close()
        self.stop_children(outcome.status, outcome.error)
        self._count_time(will_wait=False)
        ending = {"outcome": outcome, "ended_at": datetime.now(UTC)}
        self._record = self._record.model_copy(update=ending)
        self._record = self._now(with_transcript=True)
        if self.parent:
            self.parent.add_files(map(self._passed_up, self._files.values()))
        self._settled.set()
        self._after_settling()
        self.tree.changed(self)

    def _passed_up(self, file: File) -> File:
        """Only its maker's record holds it, so that the policy on that one decides."""
        changes = {"made_by": file.made_by or self.id, "data": None, "description": None}
        return file.model_copy(update=changes)

    def _now(self, *, with_transcript: bool) -> DelegationRecord:
        fields: dict[str, object] = {
            "usage": self.usage,
            "model": self.model.name if self._uses_model else None,
            "steps": self.steps() or None,
        }
        if with_transcript:
            fields["transcript"] = self.transcript.entries(running=not self.ended)
            fields["retention"] = Retention()
        record = self._record.model_copy(update=fields)
        return with_files(record, self._files.values()) if self._files else record
