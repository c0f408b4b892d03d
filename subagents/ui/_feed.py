"""Keeps one part of the panel up to date, without holding Shiny's process-wide lock."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TypeVar

from shiny import Session, reactive

from .._exceptions import SubagentsError, log_unexpected
from .._threads import in_thread
from ..conversations import Reader
from ..history import Tab

T = TypeVar("T")

MIN_PAUSE_SECONDS = 0.05
MAX_PAUSE_SECONDS = 1.0


class Overtaken(SubagentsError):
    """Access, or the open conversation, changed while something was being read."""


class Feed(ABC):
    """`update` runs after each wake. Wakes that come while it runs, or rests, share the next.

    A feed may remember what it has read, but only to know what not to send again. All that it
    sends has just passed the policy.
    """

    def __init__(self, session: Session, tab: Tab) -> None:
        self.session = session
        self.tab = tab
        self._woken = asyncio.Event()
        self._context: reactive.Context | None = None
        self._basis: object = None
        if tab.updater:
            tab.updater.steps.append(self.wake)
            self._task = asyncio.create_task(self._run())
            session.on_ended(self._close)
            self.wake()

    def wake(self) -> None:
        self._woken.set()

    @abstractmethod
    async def update(self, reader: Reader) -> None: ...

    @abstractmethod
    def forget(self) -> None:
        """The policy may now give other answers, so everything has to be read again."""

    async def off_loop(self, reader: Reader, read: Callable[[], T]) -> T:
        with self._watching():
            result = await in_thread(read)
        if not self.tab.still_allows(reader):
            raise Overtaken
        return result

    def _watching(self) -> AbstractContextManager[None]:
        """A policy may read reactive values, such as a switch in the page."""
        if self._context is None:
            self._context = reactive.Context()
            self._context.on_invalidate(self._on_policy_change)
        return self._context()

    def _on_policy_change(self) -> None:
        self._context = self._basis = None
        self.wake()

    def _close(self) -> None:
        self._task.cancel()
        if self._context:
            self._context.invalidate()  # Or a value that sessions share would keep this alive.

    async def _run(self) -> None:
        while await self._woken.wait():
            self._woken.clear()
            began = time.monotonic()
            try:
                with self._watching():
                    reader = self.tab.reader()
                basis = (reader.conversation_id, reader.access)
                if basis != self._basis:
                    self._basis = basis
                    self.forget()
                await self.update(reader)
            except Overtaken:
                self.wake()
            except Exception as error:
                log_unexpected("Updating the panel failed.", error)
            # A panel that is slow to update takes only a small share of the process.
            pause = 4 * (time.monotonic() - began)
            await asyncio.sleep(min(max(pause, MIN_PAUSE_SECONDS), MAX_PAUSE_SECONDS))
