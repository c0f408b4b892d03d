"""Carries the runtime's events into Shiny, since the runtime never takes the reactive lock."""

import asyncio
import contextlib
import inspect
from collections.abc import Callable
from typing import TypeVar

from shiny import Session, reactive

from .._exceptions import log_unexpected

COALESCE_SECONDS = 0.05
RECHECK_SECONDS = 1.0

T = TypeVar("T")


def anywhere(function: Callable[[], T]) -> T:
    """Call the app's function, which may read reactive values, from any context."""
    with reading_reactives():
        return function()


def reading_reactives() -> contextlib.AbstractContextManager[None]:
    return contextlib.nullcontext() if _is_reactive() else reactive.isolate()


def _is_reactive() -> bool:
    try:
        return bool(reactive.get_current_context())  # type: ignore[attr-defined]
    except RuntimeError:
        return False


class PageUpdater:
    """One task for each browser connection."""

    def __init__(self, session: Session, watched: Callable[[], object]) -> None:
        """A change in what `watched` returns is an event too. It need not be reactive."""
        self.steps: list[Callable[[], object]] = []  # run under the lock, after each event
        self._watched = watched
        self._version = reactive.Value(0)
        self._read = False  # since the last flush
        self._woken = asyncio.Event()
        self._loop = asyncio.get_running_loop()
        self._open = True
        self._task = self._loop.create_task(self._run())
        session.on_ended(self._close)

    def wake(self) -> None:
        if self._open:
            self._loop.call_soon_threadsafe(self._woken.set)

    def depend(self) -> None:
        """Have the calling effect, if there is one, run again after the next event."""
        if self._open and _is_reactive():
            self._version()
            self._read = True

    def _close(self) -> None:
        # Not cancelled: its flush may be running the effects of other sessions.
        self._open = False
        self._woken.set()

    async def _run(self) -> None:
        seen: object = None
        while self._open:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(RECHECK_SECONDS):
                    await self._woken.wait()
            try:
                if not self._open:
                    return
                now = self._watched()
                if now != seen or self._woken.is_set():
                    seen = now
                    await self._apply()
            except Exception as error:
                log_unexpected("Updating the page failed.", error)
            await asyncio.sleep(COALESCE_SECONDS)

    async def _apply(self) -> None:
        async with reactive.lock():
            self._woken.clear()
            if not self._open:
                return
            try:
                with reactive.isolate():
                    self._version.set(self._version() + 1)
                    for step in self.steps:
                        result = step()
                        if inspect.isawaitable(result):
                            await result
            finally:
                if self._read:  # A flush sends a message to every session of the process.
                    self._read = False
                    await reactive.flush()
