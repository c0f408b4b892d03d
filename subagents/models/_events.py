"""The JSON values in a response: its server-sent events, or else its whole body.

The SDKs' own readers build an object for each event, which costs more than all the rest of a
request, and they hide the [DONE] that tells a finished stream from a broken one.
"""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import suppress
from typing import Any

import orjson

from .._errors import Refusal
from ._faults import Transient

Event = dict[str, Any]

DONE: Event = {}
MAX_EVENT_BYTES = 100_000_000
_CLOSING_SECONDS = 1
_OTHER_FIELDS = (b":", b"event:", b"id:", b"retry:")


async def events_in(pieces: AsyncIterator[bytes]) -> AsyncGenerator[Event, None]:
    reader = _Reader()
    async for piece in pieces:
        for event in reader.feed(piece):
            yield event
            if event is DONE:
                await _read_to_the_end(pieces)
                return
    for event in reader.close():
        yield event


class _Reader:
    def __init__(self) -> None:
        self._line = bytearray()
        self._data = bytearray()  # of an event that has several lines
        self._body = bytearray()  # whatever is no part of an event
        self._is_a_stream = False

    def feed(self, piece: bytes) -> list[Event]:
        self._line += piece
        if len(self._line) + len(self._data) + len(self._body) > MAX_EVENT_BYTES:
            raise Refusal(f"The model sent over {MAX_EVENT_BYTES:,} bytes in one piece.")
        if b"\n" not in piece:
            return []
        *lines, self._line = self._line.split(b"\n")
        return [event for event in map(self._read, lines) if event is not None]

    def close(self) -> list[Event]:
        events = self.feed(b"\n")
        if self._is_a_stream or not self._body.strip():
            return events
        whole = _parsed(self._body)
        if whole is not None:
            return [whole, DONE]
        if self._body.lstrip().startswith(b"{"):
            return []  # It broke off.
        start = self._body[:200].decode(errors="replace")
        raise Refusal(f"The server's reply is not a model's. Is the URL right? It begins: {start}")

    def _read(self, line: bytearray) -> Event | None:
        if line.startswith(b"data:"):
            return self._read_data(line[5:].strip())
        if line.startswith(b"error:"):  # from llama.cpp
            return {"error": _parsed(line[6:]) or line[6:].decode(errors="replace")}
        if line.isspace() or not line:
            if self._data:
                raise Transient("The model's stream had an event that is not JSON.")
        elif not line.startswith(_OTHER_FIELDS):
            self._body += line
        return None

    def _read_data(self, data: bytearray) -> Event | None:
        """At once, since not every server puts an empty line after it."""
        self._is_a_stream = True
        if data == b"[DONE]" and not self._data:
            return DONE
        self._data += data
        event = _parsed(self._data)
        if event is not None:
            self._data.clear()
        return event


def _parsed(data: bytearray) -> Event | None:
    try:
        value = orjson.loads(data)
    except ValueError:
        try:
            value = json.loads(data.decode(errors="replace"))  # It takes half a surrogate pair.
        except (ValueError, RecursionError):
            return None
    return value if isinstance(value, dict) else {}


async def _read_to_the_end(pieces: AsyncIterator[bytes]) -> None:
    """So that the connection can be used again. The answer is whole, whatever happens here."""
    with suppress(Exception):
        async with asyncio.timeout(_CLOSING_SECONDS):
            async for _ in pieces:
                pass
