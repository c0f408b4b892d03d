"""The loop that every model-backed agent runs: a request, all its tools at once, and again."""

import asyncio
import inspect
import random
from asyncio import sleep
from collections.abc import Sequence

from chatlas import AssistantTurn, ContentToolRequest, ContentToolResult, Tool, Turn, UserTurn
from chatlas.types import ToolInfo
from pydantic import BaseModel

from .._errors import LimitReached, Refusal
from ..markup import closing_fence
from ..models import PAUSED, AnyTurn, Callback, Model, Transient, cut_off, mark_failed
from ..tools import AnyTool, OwnTool, failure, noting_edit, unfinished, with_note
from ._clearance import cleared
from ._job import Call, Job, current_call
from ._large import PAGE_CHARS, READ_RESULT, reader_for
from ._marks import mark, new_id
from ._sender import Sender
from ._tool_run import run_tool
from ._tracing import tool_span
from ._usage import joined

MAX_CALLS_PER_TURN = 256
MAX_RETRIES = 2
RETRY_SECONDS = 0.5  # doubled each time
MAX_WAIT_SECONDS = 120  # A provider that asks for longer is not tried again.

_FINISH = "Call no more tools. Answer now with what you have, and say what is missing."


class Exchange:
    """The turns that follow one question."""

    def __init__(
        self,
        job: Job,
        earlier: Sequence[Turn],
        *,
        model: Model | None = None,
        data_model: type[BaseModel] | None = None,
        streamed: bool = True,
    ) -> None:
        self._job = job
        self._earlier = earlier
        self._streamed = streamed  # Otherwise its text goes on record a turn at a time.
        self.sender = Sender(job, model, data_model, streamed=streamed)
        self._said = ""
        self.turns: list[Turn] = []
        self._calls: list[ContentToolRequest] = []  # of the last turn, until all have results
        self._results: dict[int, ContentToolResult] = {}

    async def run(
        self,
        prompt: str | None,
        tools: Sequence[AnyTool],
        on_request: Sequence[Callback],
        on_result: Sequence[Callback],
    ) -> str:
        """Go on until the model has nothing more to do, and return what it last said."""
        self._on_request, self._on_result = on_request, on_result
        answer = None
        if self._calls:
            offered = [reader_for(self._earlier, PAGE_CHARS), *tools]
            await self._finish_calls({t.name: t for t in offered if isinstance(t, Tool)})
        while await self._job.proceed(self.turns, answered=answer is not None):
            turn, limit = await self.next_turn(prompt, tools)
            answer = None if self._calls else turn.text
            if self._calls:
                named = {tool.name: tool for tool in self.sender.offered if isinstance(tool, Tool)}
                self._label_calls(named)
                if limit:
                    raise limit
                await self._call_tools(named)
        return answer or ""

    def resume(
        self, calls: Sequence[ContentToolRequest], results: dict[int, ContentToolResult]
    ) -> None:
        """The earlier turns end with these calls. Those with no result, by index, are made."""
        self._calls, self._results = list(calls), results

    async def next_turn(
        self, prompt: str | None, tools: Sequence[AnyTool]
    ) -> tuple[AnyTurn, LimitReached | None]:
        """The model's next turn, and the limit that makes it the last. No tool is run."""
        retries, paused = 0, list[AnyTurn]()
        self._said = ""
        while True:
            limit = await self._job.before_request()
            if not paused:
                self.turns += self._job.take_messages()
            turns = _asking_to_finish(
                self._job.tree.for_model([*self._earlier, *self.turns]), limit
            )
            written = len(self.sender.text)
            try:
                turn = await self.sender.send(prompt, turns, tools, paused)
            except Transient as fault:
                # Text that has been passed on cannot be taken back.
                has_spoken = "".join(self.sender.text[written:]).strip()
                if (
                    limit
                    or has_spoken
                    or retries == MAX_RETRIES
                    or fault.seconds > MAX_WAIT_SECONDS
                ):
                    raise
                backoff = RETRY_SECONDS * 2**retries * random.uniform(1, 1.5)
                await sleep(fault.seconds + backoff)
                retries += 1
                continue
            if turn.finish_reason == PAUSED and not limit:
                paused.append(turn)
                continue
            turn = self._add(joined([*paused, turn]))
            fault_in_it = cut_off(turn)
            if fault_in_it:
                raise fault_in_it
            return turn, limit

    @property
    def first_turn(self) -> Turn:
        return self._earlier[0]

    def check_calls(self) -> None:
        if len(self._calls) > MAX_CALLS_PER_TURN:
            raise LimitReached(f"Asked for more than {MAX_CALLS_PER_TURN} tool calls at once.")

    @property
    def said(self) -> str:
        """The text of the last request, as it was streamed, whether or not that ended well."""
        return "".join(self.sender.text) or self._said

    def cut_short(self, note: str) -> list[Turn]:
        """The turns so far, closed with `note` so that any provider can go on from them."""
        turns = list(self.turns)
        if self._calls:
            turns.append(self._results_turn())
        text = "".join(self.sender.text).rstrip()
        closing = f"{text}{self.closing_fence()}\n\n{note}" if text else note
        return [
            *turns,
            AssistantTurn([*self.sender.remarks, closing], partial_reason="interrupted"),
        ]

    def closing_fence(self) -> str:
        """What has to follow the turn under way, so that a note is not taken for its code."""
        return closing_fence("".join(self.sender.text))

    def unfinished(self) -> list[ContentToolResult]:
        """Errors that stand in for the results still awaited."""
        return [unfinished(call) for i, call in enumerate(self._calls) if i not in self._results]

    def _add(self, turn: AnyTurn) -> AnyTurn:
        self._said, self.sender.text = "".join(self.sender.text), []
        if not self._streamed:
            self._job.emit(self._said)
        self.turns.append(turn)
        self._calls = [c for c in turn.contents if isinstance(c, ContentToolRequest)]
        return turn

    def _label_calls(self, tools: dict[str, Tool]) -> None:
        for request in self._calls:
            tool = tools.get(request.name)
            if tool:
                request.tool = ToolInfo.from_tool(tool)
            if _delegates(tool):
                mark(request, delegation_id=new_id(), anchor=self._job.tree.anchor)
            elif request.name == READ_RESULT:
                mark(request)

    async def _call_tools(self, tools: dict[str, Tool]) -> None:
        self.check_calls()
        for request in self._calls:
            self._job.emit(request)
        await self._finish_calls(tools)

    async def _finish_calls(self, tools: dict[str, Tool]) -> None:
        due = [index for index in range(len(self._calls)) if index not in self._results]
        delegations = [index for index in due if _delegates(tools.get(self._calls[index].name))]
        others = [index for index in due if index not in delegations]

        async def own_work() -> None:
            await asyncio.gather(*(self._call(index, tools) for index in others))
            if delegations:
                # An agent that only waits for others must not keep them from working.
                self._job.budget.give_up_slot()

        await asyncio.gather(own_work(), *(self._call(index, tools) for index in delegations))
        self.turns.append(self._results_turn())
        self._calls, self._results = [], {}

    async def _call(self, index: int, tools: dict[str, Tool]) -> None:
        job, request = self._job, self._calls[index]
        current_call.set(Call(job, request))
        arguments = request.arguments
        with tool_span(request.name if request.name in tools else "unknown", request.id) as span:
            try:
                arguments = await self._admit(request, tools)
            except Exception as error:
                result = failure(request, error)
            else:
                job.count(tool_calls=1)
                result = await run_tool(job, tools[request.name], request, arguments)
            if result.error is not None:
                mark_failed(span, "tool_error")
        try:
            await _invoke(self._on_result, result)
            result = await job.after_tool(result)
        except Exception as error:
            result = await job.after_tool(failure(request, error))
        if arguments is not request.arguments:
            result = noting_edit(result, arguments)
        self._results[index] = result

    async def _admit(self, request: ContentToolRequest, tools: dict[str, Tool]) -> object:
        """The arguments that the call may run with. Raises if it may not."""
        if request.name not in tools:
            known = ", ".join(tools) or "none"
            raise Refusal(f"There is no tool named {request.name!r}. The tools are: {known}.")
        await _invoke(self._on_request, request)
        self._job.before_tool()
        return await cleared(self._job, tools[request.name], request)

    def _results_turn(self) -> Turn:
        missing = iter(self.unfinished())
        return UserTurn([self._results.get(i) or next(missing) for i in range(len(self._calls))])


def _delegates(tool: Tool | None) -> bool:
    return isinstance(tool, OwnTool) and tool.delegates


def _asking_to_finish(turns: list[Turn], limit: LimitReached | None) -> list[Turn]:
    """The tools stay on offer, since some providers refuse earlier calls without them."""
    if limit is None:
        return turns
    for index in reversed(range(len(turns))):  # What the user added may follow the results.
        if turns[index].role != "user":
            break
        *others, last = turns[index].contents
        if isinstance(last, ContentToolResult):
            noted = UserTurn([*others, with_note(last, f"{limit} {_FINISH}")])
            return [*turns[:index], noted, *turns[index + 1 :]]
    return turns


async def _invoke(callbacks: Sequence[Callback], content: object) -> None:
    for callback in reversed(callbacks):  # chatlas's order
        returned = callback(content)
        if inspect.isawaitable(returned):
            await returned
