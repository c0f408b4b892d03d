"""A reply as the stream that chatlas's callers expect."""

import sys
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Literal

from chatlas import ContentToolRequest, ContentToolResult

from ..models import Chunk
from ._output import ReplyOutput
from ._reply import Reply

Echo = Literal["output", "all", "none", "text"]


async def open_stream(reply: Reply, content: str, echo: Echo) -> AsyncGenerator[Chunk, None]:
    """Closing the stream stops the reply, even before its first chunk."""
    output = reply.output
    assert output  # Its task has not begun.

    async def stream() -> AsyncGenerator[Chunk, None]:
        try:
            yield ""  # A generator that has not started would skip its `finally`.
            async with aclosing(output.follow() if content == "all" else _text(output)) as chunks:
                async for chunk in chunks:
                    _print(chunk, echo)
                    yield chunk
            _print("\n", echo)
        finally:
            reply.abandon()

    started = stream()
    await anext(started)
    return started


async def _text(output: ReplyOutput) -> AsyncGenerator[Chunk, None]:
    spoke = False
    async with aclosing(output.follow()) as chunks:
        async for chunk in chunks:
            if isinstance(chunk, str):
                spoke = True
                yield chunk
            elif spoke and isinstance(chunk, ContentToolRequest | ContentToolResult):
                spoke = False
                yield "\n\n"


def _print(chunk: Chunk, echo: Echo) -> None:
    if echo != "none" and isinstance(chunk, str):
        sys.stdout.write(chunk)
        sys.stdout.flush()
