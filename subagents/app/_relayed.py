"""The origin check for a socket that a SockJS host opens on a browser's behalf.

Shiny Server takes a connection from any site, and does not pass its origin on. It does pass on
a plain request's. So the socket is sent a ticket, and waits until the page has posted it back.
"""

import asyncio
import logging
import secrets
from collections.abc import Callable

import orjson
from starlette.datastructures import Headers, QueryParams
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..history import on_connect

WAIT_SECONDS = 30
REFUSAL: Message = {"type": "websocket.close", "code": 1008}

log = logging.getLogger("subagents")


def is_relayed(scope: Scope) -> bool:
    """Connect is left to its own check: its client must first fetch a token from the page."""
    headers = Headers(scope=scope)
    return "shiny-shared-secret" in headers and "origin" not in headers and not on_connect()


class RelayedSockets:
    PATH = "subagents-ticket"  # www/app.js has it too.

    def __init__(self, app: ASGIApp, may_connect: Callable[[Scope], bool]) -> None:
        self._app = app
        self._may_connect = may_connect
        self._verdicts: dict[str, asyncio.Future[bool]] = {}

    async def connect(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Give the socket to the app, once its page has vouched for it."""
        unread = [await receive()]
        await send({"type": "websocket.accept"})
        if not await self._is_vouched_for(send):
            return await send(REFUSAL)

        async def receive_from_the_start() -> Message:
            return unread.pop() if unread else await receive()

        async def send_unless_accepting(message: Message) -> None:
            if message["type"] != "websocket.accept":
                await send(message)

        return await self._app(scope, receive_from_the_start, send_unless_accepting)

    async def vouch(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Take a ticket. Only by POST, since a GET from another site need not name its origin."""
        ticket = QueryParams(scope["query_string"]).get("ticket", "")
        verdict = self._verdicts.get(ticket)
        if scope["method"] != "POST" or verdict is None or verdict.done():
            return await Response(status_code=404)(scope, receive, send)
        verdict.set_result(self._may_connect(scope))
        return await Response(status_code=204)(scope, receive, send)

    async def _is_vouched_for(self, send: Send) -> bool:
        ticket = secrets.token_urlsafe()
        self._verdicts[ticket] = asyncio.get_running_loop().create_future()
        request = orjson.dumps({"custom": {self.PATH: ticket}}).decode()
        try:
            await send({"type": "websocket.send", "text": request})
            return await asyncio.wait_for(self._verdicts[ticket], WAIT_SECONDS)
        except TimeoutError:
            log.warning("A connection was refused: its page did not post to %s.", self.PATH)
            return False
        finally:
            del self._verdicts[ticket]
