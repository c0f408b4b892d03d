"""The shinychat Chat that `subagent_chat` makes."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator
from itertools import groupby
from typing import Any

from chatlas.types import ContentThinkingDelta

from .._exceptions import outline
from ..agents import explanation
from ._safe_chat import SafeChat

# An effect that waits holds the lock of every session, so the wait has a bound.
STREAM_END_SECONDS = 5
BATCH_SECONDS = 0.04

log = logging.getLogger("subagents")


class GuardedChat(SafeChat):
    """A shinychat Chat that says why a reply failed, and knows when a stream ends."""

    _streaming: "asyncio.Future[asyncio.Task[Any]] | None" = None
    _enough: asyncio.Event | None = None

    @property
    def is_streaming(self) -> bool:
        return self._enough is not None and not self._enough.is_set()

    async def append_message_stream(self, message: Any, **options: Any) -> Any:
        if isinstance(message, AsyncIterable):
            self._streaming = asyncio.get_running_loop().create_future()
            self._enough = asyncio.Event()
            message = self._watched(message, self._streaming, self._enough)
        return await super().append_message_stream(message, **options)

    async def end_stream(self) -> None:
        """Show no more of it."""
        if self._enough:
            self._enough.set()
        await self.stream_ended()

    async def stream_ended(self) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(STREAM_END_SECONDS):
                if self._streaming:
                    await asyncio.wait([await asyncio.shield(self._streaming)])

    async def _watched(
        self, stream: AsyncIterable[Any], started: "asyncio.Future[Any]", enough: asyncio.Event
    ) -> AsyncIterator[Any]:
        started.set_result(asyncio.current_task())
        try:
            async with contextlib.aclosing(_in_batches(stream, enough)) as chunks:
                async for chunk in chunks:
                    yield chunk
        except Exception as error:
            conversation_id = self.client and self.client.value.conversation_id
            log.warning("A reply in %s failed with %s.", conversation_id, outline(error))
            yield "\n\n" + explanation(error, names_cause=self.on_error != "sanitize")
        finally:
            enough.set()


async def _in_batches(
    stream: AsyncIterable[Any], enough: asyncio.Event
) -> AsyncGenerator[Any, None]:
    """Text that arrives while the last was being shown is joined, since each piece is rendered."""
    waiting: list[Any] = []
    arrived = asyncio.Event()

    async def read() -> None:
        async for chunk in stream:
            waiting.append(chunk)
            arrived.set()

    reader = asyncio.create_task(read())
    reader.add_done_callback(lambda _: arrived.set())
    ender = asyncio.create_task(enough.wait())
    ender.add_done_callback(lambda _: reader.cancel())
    try:
        while waiting or not reader.done():
            await arrived.wait()
            arrived.clear()
            batch, waiting = waiting, []
            for kind, run in groupby(batch, key=type):
                if kind is str:
                    yield "".join(run)
                elif kind is ContentThinkingDelta:
                    yield ContentThinkingDelta(thinking="".join(part.thinking for part in run))
                else:
                    for chunk in run:
                        yield chunk
            await asyncio.wait([reader], timeout=BATCH_SECONDS)
        if not reader.cancelled():
            reader.result()
    finally:
        ender.cancel()
