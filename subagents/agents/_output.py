"""What a reply writes. Any number of readers can follow it from its start, at any time."""

import asyncio
from collections.abc import AsyncGenerator

from ..models import Chunk


class ReplyOutput:
    def __init__(self) -> None:
        self._chunks: list[Chunk] = []
        self._ended = False
        self._error: Exception | None = None
        self._grew = asyncio.Event()

    def write(self, chunk: Chunk) -> None:
        self._chunks.append(chunk)
        self._grew.set()

    def end(self, error: Exception | None) -> None:
        self._ended, self._error = True, error
        self._grew.set()

    async def follow(self) -> AsyncGenerator[Chunk, None]:
        given = 0
        while given < len(self._chunks) or not self._ended:
            if given < len(self._chunks):
                yield self._chunks[given]
                given += 1
            else:
                self._grew.clear()
                await self._grew.wait()
        if self._error:
            raise self._error
