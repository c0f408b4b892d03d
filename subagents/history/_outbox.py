"""A queue for each socket. Shiny waits for every send under a lock that all sessions share."""

import asyncio
import contextvars
import logging
import os
import socket
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress

import psutil
from shiny import Session
from starlette.datastructures import Address
from starlette.types import Message
from starlette.websockets import WebSocket

from .._threads import in_thread, keep_task

MAX_BACKLOG_CHARS = 128 * 1024**2
STALL_SECONDS = 30
LAST_SECONDS = 2  # for what is left when a session has ended
SLOWEST_CHARS_A_SECOND = 50_000  # A long message has that much more time.

log = logging.getLogger("subagents")


def queue_messages(session: Session) -> None:
    if session.is_stub_session():
        return
    websocket = session.root_scope().http_conn  # type: ignore[attr-defined]
    if isinstance(websocket, WebSocket) and not isinstance(websocket.send, Outbox):
        outbox = Outbox(websocket.send, session, websocket.client)
        websocket.send = outbox  # type: ignore[method-assign]
        session.root_scope().on_ended(outbox.finish_soon)


class Outbox:
    """Takes the place of a socket's `send`. A client that falls too far behind is dropped."""

    def __init__(
        self, send: Callable[[Message], Awaitable[None]], session: Session, client: Address | None
    ) -> None:
        self._send = send
        self._client = client
        self._session = session
        self._waiting: deque[Message] = deque()
        self._chars = 0
        self._sender: asyncio.Task[None] | None = None
        self._is_over = False

    async def __call__(self, message: Message) -> None:
        if self._is_over:
            return
        self._waiting.append(message)
        self._chars += _size_of(message)
        if self._chars > MAX_BACKLOG_CHARS:
            self._drop(f"over {MAX_BACKLOG_CHARS >> 20} MB were waiting for it")
        elif self._sender is None:
            self._sender = keep_task(self._send_all(), contextvars.Context())

    def finish_soon(self) -> None:
        if self._sender:
            keep_task(self._finish(self._sender), contextvars.Context())

    async def _send_all(self) -> None:
        while self._waiting:
            message = self._waiting.popleft()
            size = _size_of(message)
            self._chars -= size
            try:
                async with asyncio.timeout(STALL_SECONDS + size / SLOWEST_CHARS_A_SECOND):
                    await self._send(message)
            except TimeoutError:
                self._drop("it had stopped reading")
            except Exception:  # It has gone, as the session's own read will find.
                self._is_over = True
                self._waiting.clear()
        self._sender = None

    def _drop(self, reason: str) -> None:
        if not self._is_over:
            log.warning("A client was dropped, since %s.", reason)
            self._is_over = True
            self._waiting.clear()
            keep_task(self._close(), contextvars.Context())

    async def _close(self) -> None:
        await self._session.close()
        with suppress(Exception):
            async with asyncio.timeout(LAST_SECONDS):
                await self._send({"type": "websocket.close", "code": 1013})  # Try again later.
        await in_thread(lambda: _cut_off(self._client))

    async def _finish(self, sender: "asyncio.Task[None]") -> None:
        await asyncio.wait([sender], timeout=LAST_SECONDS)
        if not sender.done():
            sender.cancel()
            await in_thread(lambda: _cut_off(self._client))


def _cut_off(client: Address | None) -> None:
    """ASGI can only close in good order, which waits for the client, and so would a shutdown."""
    with suppress(OSError, psutil.Error):
        for connection in psutil.Process().net_connections("tcp"):
            if tuple(connection.raddr) == client and connection.fd >= 0:
                with socket.socket(fileno=os.dup(connection.fd)) as same:
                    if same.getpeername()[:2] == client:
                        same.shutdown(socket.SHUT_RDWR)


def _size_of(message: Message) -> int:
    return len(message.get("text") or "") + 200  # An empty one takes memory too.
