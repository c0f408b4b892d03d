"""Answers the page's requests of the store, in turn, and outside the lock that sessions share."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any

from shiny import Inputs, Session, reactive

from .._errors import Refusal
from .._exceptions import log_unexpected
from .._threads import keep_task
from ..records import DisclosureError
from ._messages import field, post

MAX_WAITING = 10

Answer = dict[str, Any]
Handler = Callable[[object], Awaitable[Answer]]


class Requests:
    def __init__(self, input: Inputs, session: Session) -> None:
        self.handlers: dict[str, Handler] = {}  # by the kind of request
        self._session = session
        self._waiting: deque[object] = deque()
        self._task: asyncio.Task[None] | None = None
        session.on_ended(self._waiting.clear)

        @reactive.effect
        @reactive.event(input.panel_request)
        async def take() -> None:
            message = input.panel_request()
            if len(self._waiting) >= MAX_WAITING:
                return await self._reply(message, {"error": "Too much at once. Try again."})
            self._waiting.append(message)
            if self._task is None or self._task.done():
                self._task = keep_task(self._answer_all())

    async def _answer_all(self) -> None:
        while self._waiting:
            message = self._waiting.popleft()
            await self._reply(message, await self._answer(message))

    async def _answer(self, message: object) -> Answer:
        handler = self.handlers.get(field(message, "kind", str) or "")
        if handler is None:
            return {"error": "This app does not offer that."}
        try:
            with reactive.isolate():
                return await handler(message)
        except (Refusal, DisclosureError) as refusal:
            return {"error": str(refusal)}
        except Exception as error:
            log_unexpected("Answering a page's request failed.", error)
            return {"error": "The store could not be used. Try again."}

    async def _reply(self, message: object, answer: Answer) -> None:
        await post(
            self._session, "subagents-answer", number=field(message, "number", int), **answer
        )
