"""Has each job that is due run by some process, through DBOS, in a thread of its own."""

import asyncio
import logging
import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Literal

import sqlalchemy as sa

from ._database import Database
from ._leases import Leases

SWEEP_SECONDS = 2.0
STUCK_SECONDS = 60.0

# It runs one stretch of a job, on the app's own loop. What it leaves undone is started again.
RunStretch = Callable[[str, int], Future[None]]

log = logging.getLogger("subagents")

_one_in_a_process = threading.Lock()  # DBOS keeps its state in a module.


class Engine:
    def __init__(
        self, database: Database, leases: Leases, due: Callable[[], set[tuple[str, int]]]
    ) -> None:
        self._database = database
        self._leases = leases
        self._due = due
        self._executor = f"executor-{secrets.token_hex(8)}"
        self._thread: threading.Thread | None = None
        self._woken = asyncio.Event()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._is_closed = False
        self._swept_at: float | None = None  # when it last did its round with no fault
        self._has_failed = False

    @property
    def state(self) -> Literal["unused", "starting", "ok", "failing"]:
        if self._thread is None:
            return "unused"
        is_stuck = self._swept_at is not None and time.monotonic() > self._swept_at + STUCK_SECONDS
        if self._has_failed or is_stuck or not self._thread.is_alive():
            return "failing"
        return "starting" if self._swept_at is None else "ok"

    def launch(self, run: RunStretch) -> bool:
        """It returns at once. False if another store of this process has the engine."""
        if self._thread is None and _one_in_a_process.acquire(blocking=False):
            self._run = run
            self._thread = threading.Thread(target=self._main, name="jobs", daemon=True)
            self._thread.start()
        return self._thread is not None

    def wake(self) -> None:
        if self._loop:
            with suppress(RuntimeError):  # It has ended.
                self._loop.call_soon_threadsafe(self._woken.set)

    def close(self) -> None:
        self._is_closed = True
        self.wake()
        if self._thread:
            self._thread.join(SWEEP_SECONDS)

    def _main(self) -> None:
        try:
            asyncio.run(self._serve())
        finally:
            _one_in_a_process.release()

    async def _serve(self) -> None:
        from . import _dbos  # Importing it takes half a second, and 30 MB.

        self._loop = asyncio.get_running_loop()
        engine, last_fault = None, ""
        while not self._is_closed:
            self._woken.clear()
            try:
                engine = engine or self._launch_dbos()
                due = await self._database.off_loop(self._due)
                under_way = await _dbos.tidy(lambda: self._database.run(self._leases.alive))
                for job_id, stretch in due - under_way:
                    await _dbos.start(job_id, stretch)
                last_fault, self._swept_at = "", time.monotonic()
            except Exception as error:
                fault = repr(error).partition("\\n")[0]  # The engine holds only ids.
                if fault != last_fault and not self._is_closed:
                    log.error("Background jobs cannot be started just now. %s", fault)
                last_fault = fault
            self._has_failed = bool(last_fault)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), SWEEP_SECONDS)
        if engine:
            _dbos.destroy()
            engine.dispose()

    def _launch_dbos(self) -> sa.Engine:
        from . import _dbos

        # Its lease comes first, or another process would take its jobs for a dead one's.
        self._leases.want(self._executor, [self._executor])
        self._leases.write_new()
        engine, schema = self._database.for_dbos()
        try:
            _dbos.launch(engine, schema, self._executor, self._run_stretch)
        except Exception:
            engine.dispose()
            raise
        return engine

    async def _run_stretch(self, job_id: str, stretch: int) -> None:
        """DBOS would store an exception's text."""
        with suppress(Exception):
            await asyncio.wrap_future(self._run(job_id, stretch))
