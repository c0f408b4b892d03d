"""The loop that every model-backed agent runs: a request, all its tools at once, and again."""

import asyncio
from collections.abc import Sequence

from chatlas import AssistantTurn, ContentToolRequest, ContentToolResult, Tool, Turn, UserTurn
from chatlas.types import ToolInfo
from pydantic import BaseModel

from ._errors import LimitReached, Refusal
from ._job import Call, Job, current_call
from ._large import READ_RESULT, reader_for
from ._marks import mark, new_id
from ._model import AnyTurn, Chunk, Model
from ._tools import AnyTool, call_tool, failure, unfinished
from ._values import with_note

DELEGATE = "delegate"
MAX_CALLS_PER_TURN = 256


class Exchange:
    """The turns that follow one question."""

    def __init__(
        self,
        job: Job,
        prompt: str | None,
        tools: Sequence[AnyTool],
        earlier: Sequence[Turn],
        *,
        model: Model | None = None,
        data_model: type[BaseModel] | None = None,
    ) -> None:
        self._job = job
        self._prompt = prompt
        self._tools = tools
        self._earlier = earlier
        self._model = model or job.model
        self._data_model = data_model
        self.turns: list[Turn] = []
        self._text: list[str] = []  # of the request under way
        self._calls: list[ContentToolRequest] = []  # of the last turn, until all have results
        self._results: dict[int, ContentToolResult] = {}

    async def run(self) -> str:
        """Go on until the model asks for no more tools, and return what it then said."""
        while True:
            limit = await self._job.before_request()
            tools = [*self._tools, *reader_for([*self._earlier, *self.turns])]
            turn = await self._request(tools, limit)
            self._calls = [c for c in turn.contents if isinstance(c, ContentToolRequest)]
            if not self._calls:
                return turn.text
            self._label_calls(tools)
            if limit:
                raise limit
            await self._call_tools({t.name: t for t in tools if isinstance(t, Tool)})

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

    async def _request(self, tools: Sequence[AnyTool], limit: LimitReached | None) -> AnyTurn:
        turns = [*self._earlier, *self.turns]
        if limit and self.turns:
            turns[-1] = _asking_to_finish(turns[-1], limit)
        self._job.count(requests=1)
        turn = await self._model.request(
            self._prompt,
            turns,
            tools,
            self._emit,
            conversation_id=self._job.tree.conversation_id,
            data_model=self._data_model,
        )
        self._job.count_turn(turn)
        self._text = []
        self.turns.append(turn)
        return turn

    def _emit(self, chunk: Chunk) -> None:
        if isinstance(chunk, str):
            self._text.append(chunk)
        self._job.emit(chunk)

    def _label_calls(self, tools: Sequence[AnyTool]) -> None:
        named = {tool.name: tool for tool in tools}
        for request in self._calls:
            if tool := named.get(request.name):
                request.tool = ToolInfo.from_tool(tool)
            if request.name == DELEGATE:
                mark(request, delegation_id=new_id(), anchor=self._job.tree.anchor)
            elif request.name == READ_RESULT:
                mark(request)

    async def _call_tools(self, tools: dict[str, Tool]) -> None:
        if len(self._calls) > MAX_CALLS_PER_TURN:
            raise LimitReached(f"Asked for more than {MAX_CALLS_PER_TURN} tool calls at once.")
        for request in self._calls:
            self._job.emit(request)
        delegations = [i for i, call in enumerate(self._calls) if call.name == DELEGATE]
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
        request = self._calls[index]
        current_call.set(Call(self._job, request))
        try:
            if request.name not in tools:
                known = ", ".join(tools) or "none"
                raise Refusal(f"There is no tool named {request.name!r}. The tools are: {known}.")
            await self._job.before_tool(request)
        except Exception as error:
            result = failure(request, error)
        else:
            self._job.count(tool_calls=1)
            result = await call_tool(tools[request.name], request)
        try:
            self._results[index] = await self._job.after_tool(result)
        except Exception as error:
            self._results[index] = failure(request, error)

    def _results_turn(self) -> Turn:
        missing = iter(self.unfinished())
        return UserTurn([self._results.get(i) or next(missing) for i in range(len(self._calls))])


def _asking_to_finish(results: Turn, limit: LimitReached) -> Turn:
    """The tools stay on offer, since some providers refuse earlier calls without them."""
    *others, last = results.contents
    assert isinstance(last, ContentToolResult)
    note = f"{limit} Call no more tools. Answer now with what you have, and say what is missing."
    return UserTurn([*others, with_note(last, note)])
