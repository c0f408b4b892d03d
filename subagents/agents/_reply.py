"""One reply of the lead. It runs as a task, and any number of readers can follow it."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Literal

from chatlas import AssistantTurn, ContentToolRequest, ContentToolResult, StreamController, Turn

from .._errors import LimitReached
from ..models import Chunk, Model, mark_failed
from ..records import Approval, Settled
from ..runtime import (
    Budget,
    Exchange,
    Job,
    Permissions,
    agent_span,
    as_notice,
    checked_steering,
    is_marked,
    mark_anchor,
    mark_decision,
    previewed_if_large,
    saved_turn,
)
from ..tools import as_shown, noting_files, plain_off_loop
from ._endings import closing_note, explanation, not_delivered
from ._handoff import Handoff
from ._handoff_turns import add_speech, added_turns, leave_open, speaker_turns
from ._lead_usage import with_all_usage
from ._local import LocalProvider
from ._output import ReplyOutput
from ._reports import new_reports
from ._tree import LeadTree, tree_of

# A StreamController is only a flag, so it has to be looked at.
_CONTROLLER_CHECK_SECONDS = 0.05

# When the timeout stops its subagents, a reply has this long for its closing answer.
CLOSING_SECONDS = 30

SILENT_SECONDS = 30  # before the user is told that the model has sent nothing
_SILENCE_CHECK_SECONDS = 1


class Reply(Job):
    def __init__(
        self,
        tree: LeadTree,
        model: Model,
        budget: Budget,
        permissions: Permissions,
        on_end: Callable[[list[Turn]], None],
        asked: Sequence[Turn],
    ) -> None:
        """`asked` is the lead's turns, up to the question that this answers."""
        super().__init__(tree, model, budget, permissions)
        budget.charge("max_requests", 1)  # kept for the closing answer
        self.asked = list(asked)
        # Its delegations keep a reply alive, so at its end it leaves this to those who took it.
        self.output: ReplyOutput | None = ReplyOutput()
        self.is_admitted = tree.allowance is None
        self.is_refused = False  # by its owner's limits, before it began
        self.is_model_silent = False
        self.takes_steering = True
        self.steering: list[str] = []  # until its next request
        self.on_completed: Callable[[list[Turn]], None] | None = None
        self.done = asyncio.Event()
        self._is_closing = False  # A limit has made its latest request the last.
        self._is_held = True  # by whoever started it
        self._on_end = on_end
        self._stack = tree.stack
        self._added: list[Turn] = []
        self._speaker: Handoff | None = None
        self._gap = ""  # white space, held back until more words follow

    def start(
        self,
        question: Turn,
        exchange: Exchange,
        run: Callable[[], Awaitable[object]],
        controller: StreamController | None,
    ) -> None:
        self.loop = asyncio.get_running_loop()
        self._exchange = exchange
        active = self._stack.active
        if active:
            self._stack.join(self, question)
            for handoff in self._stack.handoffs:
                tree_of(handoff).state = tree_of(self).state
            self.speak(active, "")
        self._tasks = [asyncio.create_task(self._work(run)), asyncio.create_task(self._listen())]
        if self.budget.timeout:
            self._tasks.append(asyncio.create_task(self._keep_time(self.budget.timeout)))
        if controller:
            # shinychat keeps one controller for a session, and never resets it.
            controller.reset()
            self._tasks.append(asyncio.create_task(self._obey(controller)))
        self.tree.changed(self)

    def turns_so_far(self, status: Literal["interrupted", "running"]) -> list[Turn]:
        """Its own turns. If it has not ended, a note of `status` closes them."""
        turns = self._added if self.ended else self._exchange.cut_short(closing_note(status))
        return [saved_turn(turn) for turn in self._with_undelivered(turns)]

    def steer(self, message: str) -> None:
        text = checked_steering(message, self.steering)
        if not self.takes_steering:
            raise ValueError("This reply cannot be added to. Send that when it has ended.")
        self.steering.append(text)
        active = self._stack.active
        if active and active.on_steering and self._stack.host_reply is self:
            active.on_steering()
        self.tree.changed(self)

    def clear_steering(self) -> list[str]:
        cleared, self.steering = self.steering, []
        self.tree.changed(self)
        return cleared

    def take_messages(self) -> list[Turn]:
        provider, turns = self.model.provider, self._exchange.turns
        has_answered = bool(turns) and turns[-1].role == "assistant"
        reads_one_at_a_time = isinstance(provider, LocalProvider) and provider.reads_one_message
        if not self.steering or (reads_one_at_a_time and not has_answered):
            return []
        added = added_turns("\n\n".join(self.clear_steering()))
        self.emit(added[0].contents[0])
        return added

    def pass_steering_to(self, speaker: Handoff) -> list[str]:
        """What the user has added goes to the agent that has the conversation."""
        if not self.steering:
            return []
        texts = self.clear_steering()
        added = added_turns("\n\n".join(texts), for_speaker=speaker.name)
        self._exchange.turns += added
        self.emit(added[0].contents[0])
        self._speaker = None  # What it says next comes after that.
        self.speak(speaker, "")
        return texts

    def release(self) -> None:
        """From now on it goes on, whatever becomes of the stream that it was started for."""
        self._is_held = False

    def abandon(self) -> None:
        """Whoever started it wants no more of it."""
        if self._is_held:
            self.stop("cancelled")

    def emit(self, chunk: Chunk) -> None:
        if self.output:
            self.output.write(chunk)

    def was_reasoning(self, text: str) -> None:
        self.emit("\n\n")  # A stream cannot be taken back. The turn has it right.

    def notify(self, notice: str) -> None:
        self.emit(as_notice(notice))

    async def before_request(self) -> LimitReached | None:
        try:
            return await super().before_request()
        except LimitReached as limit:
            self._is_closing = True
            return limit

    def speak(self, speaker: Handoff, text: str) -> None:
        """Pass on what an agent says while it has the conversation."""
        turns = self._exchange.turns
        if speaker is not self._speaker:
            self._speaker, self._gap = speaker, ""
            turns += speaker_turns(speaker.name, speaker.tree.anchor)
            call = turns[-2].contents[0]
            assert isinstance(call, ContentToolRequest)
            mark_anchor(call, self.tree.anchor)
            self.emit(call)
        if not text.strip():
            self._gap += text
            return
        if len(turns[-2].contents) > 1:
            text = self._gap + text
        self._gap = ""
        add_speech(turns[-2], text)
        self.emit(text)

    async def proceed(self, turns: list[Turn], *, answered: bool) -> bool:
        if answered:
            return bool(self.steering) and not self._is_closing
        stack = self._stack
        if stack.handoffs:
            self.speak(stack.handoffs[-1], "")
            await stack.run(self)
            if stack.handoffs:
                leave_open(turns[-2], stack.handoffs[0].record(stub=True))
                return False
        for turn in stack.take_returns(self):
            turns.append(turn)
            if turn.role == "assistant":
                self.emit(turn.contents[0])
        turns += await new_reports([*self.asked, *turns], tree_of(self))
        return True

    def on_approval(self, call: ContentToolRequest, decision: Approval | None) -> None:
        if decision:
            mark_decision(call, decision)
        self.tree.changed(self)

    async def after_tool(self, result: ContentToolResult) -> ContentToolResult:
        given = await plain_off_loop(result)
        self.emit(as_shown(result, given))
        # As for a subagent, which gets a preview where there is a store for the rest.
        may_be_previewed = self.tree.results and not is_marked(given.request)
        return noting_files(previewed_if_large(given) if may_be_previewed else given)

    def stop(self, status: Settled, cause: str | None = None) -> None:
        note = f"*({cause})*\n\n{closing_note(status)}" if cause else ""
        self._cut_short(status, None, note, cause)

    async def _work(self, run: Callable[[], Awaitable[object]]) -> None:
        try:
            refusal = await self._refusal()
            if refusal:
                self.is_refused = True
                return self._cut_short("limit_reached", None, f"*({refusal})*")
            if not self.is_admitted:
                self.is_admitted = True
                self.tree.changed(self)
            await self._traced(run)
        except LimitReached as limit:
            self.stop("limit_reached", str(limit))
        except Exception as error:
            self._cut_short("failed", error)
        else:
            self._end(self._exchange.turns, None)
            if self.on_completed:
                self.on_completed(self._added)
        finally:
            self.stop("cancelled")

    async def _traced(self, run: Callable[[], Awaitable[object]]) -> None:
        with agent_span(self) as span:
            try:
                await run()
            except Exception as error:
                mark_failed(span, type(error.__cause__ or error).__name__)
                raise

    async def _refusal(self) -> LimitReached | None:
        try:
            if self.tree.allowance:
                await self.tree.allowance.take_reply()
        except LimitReached as limit:
            return limit
        return None

    async def _keep_time(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
        if not all(child.ended for child in self.children):
            self.limit = self.budget.out_of_time()
            self.stop_children("timed_out", str(self.limit))
            await asyncio.sleep(CLOSING_SECONDS)
        self.stop("timed_out")

    async def _listen(self) -> None:
        while True:
            await asyncio.sleep(_SILENCE_CHECK_SECONDS)
            is_silent = self._exchange.sender.silent_seconds >= SILENT_SECONDS
            if is_silent != self.is_model_silent:
                self.is_model_silent = is_silent
                self.tree.changed(self)

    async def _obey(self, controller: StreamController) -> None:
        while not controller.cancelled:  # noqa: ASYNC110
            await asyncio.sleep(_CONTROLLER_CHECK_SECONDS)
        self.abandon()

    def _cut_short(
        self, status: Settled, error: Exception | None, note: str = "", cause: str | None = None
    ) -> None:
        if self.ended:
            return
        self.stop_children(status, cause)
        self.withdraw_questions()
        note = note or closing_note(status)
        for result in self._exchange.unfinished():
            self.emit(result)
        self.emit(f"{self._exchange.closing_fence()}\n\n{note}")
        turns = self._exchange.cut_short(note)
        if error:  # As a remark, so that no model is sent a provider's words.
            why = explanation(error, names_cause=tree_of(self).names_causes)
            turns[-1].contents.append(self.model.remark("failed", True, shown=f"\n\n{why}"))
        self._end(turns, error)

    def _with_undelivered(self, turns: list[Turn]) -> list[Turn]:
        """What the user added, and no model got, is kept for them to see."""
        last = next((turn for turn in reversed(turns) if isinstance(turn, AssistantTurn)), None)
        if not (self.steering and last):
            return turns
        remark = self.model.remark("undelivered", True, shown=not_delivered(self.steering))
        noted = last.model_copy(update={"contents": [*last.contents, remark]})
        return [noted if turn is last else turn for turn in turns]

    def _end(self, turns: list[Turn], error: Exception | None) -> None:
        if self.ended:
            return
        self.ended = True
        for task in self._tasks:
            task.cancel()
        self.workspace.close()
        self._added = self._with_undelivered(with_all_usage(turns, self.usage, self.model))
        if self.steering:
            self.emit(not_delivered(self.steering))
            self.steering = []
        self._on_end(self._added)
        if self.output:
            self.output.end(error)
        self.output = None
        self.done.set()
        self.tree.changed(self)
