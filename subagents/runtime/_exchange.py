"""The loop that every model-backed agent runs: a request, all its tools at once, and again."""

import asyncio
import inspect
import random
from collections.abc import Sequence

from chatlas import AssistantTurn, ContentToolRequest, ContentToolResult, Tool, Turn, UserTurn
from chatlas.types import ToolInfo
from pydantic import BaseModel

from .._errors import LimitReached, Refusal
from ..tools import AnyTool, OwnTool, call_tool, failure, noting_edit, unfinished, with_note
from ._approvals import cleared
from ._aside import without_asides
from ._chatlas import Callback
from ._faults import Transient, cut_off
from ._job import Call, Job, current_call
from ._large import READ_RESULT, reader_for
from ._marks import mark, new_id
from ._model import AnyTurn, Chunk, Model
from ._tracing import mark_failed, tool_span

MAX_CALLS_PER_TURN = 256
MAX_RETRIES = 2
RETRY_SECONDS = 0.5  # doubled each time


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
        self._model = model
        self._data_model = data_model
        self._streamed = streamed  # Otherwise its text goes on record a turn at a time.
        self.offered: list[AnyTool] = []
        self._said = ""
        self.turns: list[Turn] = []
        self._text: list[str] = []  # of the request under way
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
        while await self._job.proceed(self.turns, answered=answer is not None):
            turn, limit = await self.next_turn(prompt, tools)
            answer = None if self._calls else turn.text
            if self._calls:
                named = {tool.name: tool for tool in self.offered if isinstance(tool, Tool)}
                self._label_calls(named)
                if limit:
                    raise limit
                await self._call_tools(named)
        return answer or ""

    async def next_turn(
        self, prompt: str | None, tools: Sequence[AnyTool]
    ) -> tuple[AnyTurn, LimitReached | None]:
        """The model's next turn, and the limit that makes it the last. No tool is run."""
        retries = 0
        while True:
            limit = await self._job.before_request()
            self.turns += self._job.take_messages()
            turns = without_asides([*self._earlier, *self.turns])
            self.offered = [*tools, *reader_for(turns)]
            try:
                turn = await self._request(prompt, _asking_to_finish(turns, limit), self.offered)
            except Transient:
                # Text that has been passed on cannot be taken back.
                if limit or retries == MAX_RETRIES or "".join(self._text).strip():
                    raise
                await asyncio.sleep(RETRY_SECONDS * 2**retries * random.uniform(1, 1.5))
                retries += 1
                continue
            self._calls = [c for c in turn.contents if isinstance(c, ContentToolRequest)]
            if fault := cut_off(turn):
                raise fault
            return turn, limit

    def check_calls(self) -> None:
        if len(self._calls) > MAX_CALLS_PER_TURN:
            raise LimitReached(f"Asked for more than {MAX_CALLS_PER_TURN} tool calls at once.")

    @property
    def said(self) -> str:
        """The text of the last request, as it was streamed, whether or not that ended well."""
        return "".join(self._text) or self._said

    def cut_short(self, note: str) -> list[Turn]:
        """The turns so far, closed with `note` so that any provider can go on from them."""
        turns = list(self.turns)
        if self._calls:
            turns.append(self._results_turn())
        text = "".join(self._text).rstrip()
        closing = f"{text}\n\n{note}" if text else note
        return [*turns, AssistantTurn(closing, partial_reason="interrupted")]

    def unfinished(self) -> list[ContentToolResult]:
        """Errors that stand in for the results still awaited."""
        return [unfinished(call) for i, call in enumerate(self._calls) if i not in self._results]

    async def _request(
        self, prompt: str | None, turns: Sequence[Turn], tools: Sequence[AnyTool]
    ) -> AnyTurn:
        self._job.count(requests=1)
        self._said = ""
        try:
            turn = await (self._model or self._job.model).request(
                prompt,
                turns,
                tools,
                self._emit,
                conversation_id=self._job.tree.conversation_id,
                data_model=self._data_model,
            )
        except asyncio.CancelledError:
            parts = (
                getattr(c, "text", None) or getattr(c, "value", "")
                for t in turns
                for c in t.contents
            )
            sent = sum(len(text) for text in (prompt, *parts) if isinstance(text, str))
            self._job.count_cut_off(sent, sum(map(len, self._text)))
            raise
        self._job.count_turn(turn)
        self._said, self._text = "".join(self._text), []
        if not self._streamed:
            self._job.emit(self._said)
        self.turns.append(turn)
        return turn

    def _emit(self, chunk: Chunk) -> None:
        if isinstance(chunk, str):
            self._text.append(chunk)
        if self._streamed:
            self._job.emit(chunk)

    def _label_calls(self, tools: dict[str, Tool]) -> None:
        for request in self._calls:
            if tool := tools.get(request.name):
                request.tool = ToolInfo.from_tool(tool)
            if _delegates(tool):
                mark(request, delegation_id=new_id(), anchor=self._job.tree.anchor)
            elif request.name == READ_RESULT:
                mark(request)

    async def _call_tools(self, tools: dict[str, Tool]) -> None:
        self.check_calls()
        for request in self._calls:
            self._job.emit(request)
        delegations = [i for i, call in enumerate(self._calls) if _delegates(tools.get(call.name))]
        others = [i for i in range(len(self._calls)) if i not in delegations]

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
        with tool_span(request.name if request.name in tools else "unknown") as span:
            try:
                arguments = await self._admit(request, tools)
            except Exception as error:
                result = failure(request, error)
            else:
                job.count(tool_calls=1)
                result = await call_tool(tools[request.name], request, arguments)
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
    *others, last = turns[-1].contents
    if limit is None or not isinstance(last, ContentToolResult):
        return turns
    note = f"{limit} Call no more tools. Answer now with what you have, and say what is missing."
    return [*turns[:-1], UserTurn([*others, with_note(last, note)])]


async def _invoke(callbacks: Sequence[Callback], content: object) -> None:
    for callback in reversed(callbacks):  # chatlas's order
        if inspect.isawaitable(returned := callback(content)):
            await returned
