"""One reply of the lead. It runs as a task, and a stream hands out what it writes."""

import asyncio
import inspect
from collections.abc import AsyncGenerator, Callable, Sequence

from chatlas import ContentToolRequest, ContentToolResult, StreamController, Turn

from ..records._models import Settled
from ._chatlas import Callback
from ._errors import LimitReached
from ._exchange import Exchange
from ._job import Job, Tree
from ._limits import Budget
from ._model import Chunk, Model
from ._values import plain_off_loop

# A StreamController is only a flag, so it has to be looked at.
_CONTROLLER_CHECK_SECONDS = 0.05

# When the timeout stops its subagents, a reply has this long for its closing answer.
CLOSING_SECONDS = 30

_ENDINGS = {
    "cancelled": "was stopped",
    "failed": "failed",
    "limit_reached": "reached a limit",
    "timed_out": "ran out of time",
}


def closing_note(status: Settled) -> str:
    return f"*(This reply {_ENDINGS.get(status, 'was interrupted')}.)*"


class Reply(Job):
    def __init__(
        self,
        tree: Tree,
        model: Model,
        budget: Budget,
        *,
        on_request: Sequence[Callback],
        on_result: Sequence[Callback],
        on_end: Callable[[list[Turn]], None],
    ) -> None:
        super().__init__(tree, model, budget)
        budget.charge("max_requests", 1)  # kept for the closing answer
        self._on_request = on_request
        self._on_result = on_result
        self._on_end = on_end
        self._chunks: asyncio.Queue[Chunk | Exception | None] = asyncio.Queue()

    def start(self, exchange: Exchange, controller: StreamController | None) -> None:
        self._exchange = exchange
        self._tasks = [asyncio.create_task(self._work())]
        if self.budget.timeout:
            self._tasks.append(asyncio.create_task(self._keep_time(self.budget.timeout)))
        if controller:
            # shinychat keeps one controller for a session, and never resets it.
            controller.reset()
            self._tasks.append(asyncio.create_task(self._obey(controller)))
        self.tree.changed(self)

    def turns_so_far(self) -> list[Turn]:
        """The reply as it would stand if the process ended now."""
        return self._exchange.cut_short(closing_note("interrupted"))

    async def stream(self) -> AsyncGenerator[Chunk, None]:
        while (chunk := await self._chunks.get()) is not None:
            if isinstance(chunk, Exception):
                raise chunk
            yield chunk

    def emit(self, chunk: Chunk) -> None:
        if not self.ended:
            self._chunks.put_nowait(chunk)

    async def before_request(self) -> LimitReached | None:
        try:
            return await super().before_request()
        except LimitReached as limit:
            return limit

    async def before_tool(self, request: ContentToolRequest) -> None:
        await _invoke(self._on_request, request)
        await super().before_tool(request)

    async def after_tool(self, result: ContentToolResult) -> ContentToolResult:
        # Callbacks and the chat get the tool's own object, for displays that depend on it.
        try:
            await _invoke(self._on_result, result)
        finally:
            self.emit(result)
        return await plain_off_loop(result)

    def stop(self, status: Settled, cause: str | None = None) -> None:
        self._cut_short(status, None)

    async def _work(self) -> None:
        try:
            await self._exchange.run()
        except LimitReached:
            self.stop("limit_reached")
        except Exception as error:
            self._cut_short("failed", error)
        else:
            self._end(self._exchange.turns, None)
        finally:
            self.stop("cancelled")

    async def _keep_time(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
        if not all(child.ended for child in self.children):
            self.limit = self.budget.out_of_time()
            self.stop_children("timed_out", str(self.limit))
            await asyncio.sleep(CLOSING_SECONDS)
        self.stop("timed_out")

    async def _obey(self, controller: StreamController) -> None:
        while not controller.cancelled:  # noqa: ASYNC110
            await asyncio.sleep(_CONTROLLER_CHECK_SECONDS)
        self.stop("cancelled")

    def _cut_short(self, status: Settled, error: Exception | None) -> None:
        if self.ended:
            return
        self.stop_children(status)
        note = closing_note(status)
        for result in self._exchange.unfinished():
            self.emit(result)
        self.emit(f"\n\n{note}")
        self._end(self._exchange.cut_short(note), error)

    def _end(self, turns: list[Turn], error: Exception | None) -> None:
        if self.ended:
            return
        self.ended = True
        for task in self._tasks:
            task.cancel()
        self._on_end(turns)
        self._chunks.put_nowait(error)
        self.tree.changed(self)


async def _invoke(callbacks: Sequence[Callback], content: object) -> None:
    for callback in reversed(callbacks):  # chatlas's order
        if inspect.isawaitable(returned := callback(content)):
            await returned
