"""The shinychat Chat that `subagent_chat` makes."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterable, AsyncIterator, Callable
from typing import Any

from htmltools import tags
from shinychat import Chat

from ..runtime._errors import describe

# An effect that waits holds the lock of every session, so the wait has a bound.
STREAM_END_SECONDS = 5

log = logging.getLogger("subagents")


class GuardedChat(Chat):
    """A shinychat Chat that shows a failed reply as one line, and knows when a stream ends."""

    on_stream: Callable[[], None] | None = None
    _streaming: "asyncio.Future[asyncio.Task[Any]] | None" = None

    async def append_message_stream(self, message: Any, **options: Any) -> Any:
        if isinstance(message, AsyncIterable):
            self._streaming = asyncio.get_running_loop().create_future()
            message = self._watched(message, self._streaming)
        if self.on_stream:
            self.on_stream()
        return await super().append_message_stream(message, **options)

    async def stream_ended(self) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(STREAM_END_SECONDS):
                if self._streaming:
                    await asyncio.wait([await asyncio.shield(self._streaming)])

    async def _watched(
        self, stream: AsyncIterable[Any], started: "asyncio.Future[Any]"
    ) -> AsyncIterator[Any]:
        started.set_result(asyncio.current_task())
        try:
            async for chunk in stream:
                yield chunk
        except Exception as error:
            cause = " ".join(describe(error).split())
            log.warning("A reply failed. %s", cause)
            if self.on_error != "sanitize":
                yield tags.p(cause, class_="text-danger", role="alert")
