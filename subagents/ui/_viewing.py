"""Shows a conversation that is not the visitor's own, for only as long as they may see it."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from shiny import Session, reactive

from .._store_timeout import in_time
from .._threads import in_thread
from ..reports import Report, report_content
from ._messages import post
from ._requests import Answer, Requests

RECHECK_SECONDS = 0.5

Check = Callable[[], Awaitable[bool]]


class Viewing:
    def __init__(self, session: Session, requests: Requests) -> None:
        self._session = session
        self._watching: asyncio.Task[None] | None = None
        requests.handlers["close"] = self._close
        session.on_ended(self._stop)

    async def show(self, report: Report, still_holds: Check) -> Answer:
        html = await in_thread(lambda: str(report_content(report)))
        self._stop()
        if not await still_holds():
            return {"error": "You may no longer see this conversation."}
        self._watching = asyncio.create_task(self._watch(still_holds))
        return {"html": html}

    async def _watch(self, still_holds: Check) -> None:
        """In any process. If the store cannot say, the answer is no."""
        with suppress(Exception), reactive.isolate():
            while await in_time(still_holds()):  # noqa: ASYNC110
                await asyncio.sleep(RECHECK_SECONDS)
        await post(self._session, "subagents-withdrawn")

    async def _close(self, _: object) -> Answer:
        self._stop()
        return {}

    def _stop(self) -> None:
        if self._watching:
            self._watching.cancel()
