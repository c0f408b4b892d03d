"""`/health` says whether the store and the job engine work, and nothing else."""

import asyncio
import time

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from .._stores import tables_of
from .._threads import keep_task
from ..storage import Tables
from ._stores import StoreOpener

PATH = "health"
WAIT_SECONDS = 3
FRESH_SECONDS = 1  # However often it is asked, the store is asked no more than this.


class Health:
    def __init__(self, stores: StoreOpener) -> None:
        self._stores = stores
        self._probe: asyncio.Task[None] | None = None
        self._probed_at = 0.0
        self._is_store_well = False

    def middleware(self, app: ASGIApp) -> ASGIApp:
        async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
            path = scope.get("path", "").removeprefix(scope.get("root_path", ""))
            if scope["type"] != "http" or path.strip("/") != PATH:
                return await app(scope, receive, send)
            states = {"store": await self._store(), "jobs": self._jobs()}
            status = 503 if "failing" in states.values() else 200
            response = JSONResponse(states, status, headers={"Cache-Control": "no-store"})
            await response(scope, receive, send)

        return wrapped

    async def _store(self) -> str:
        is_old = time.monotonic() > self._probed_at + FRESH_SECONDS
        if self._probe is None or (self._probe.done() and is_old):
            self._probe = keep_task(self._ask_the_store())
        probe = self._probe
        await asyncio.wait([probe], timeout=WAIT_SECONDS)
        return "ok" if probe.done() and self._is_store_well else "failing"

    async def _ask_the_store(self) -> None:
        try:
            self._is_store_well = await self._stores.open_late()
            if self._is_store_well:
                await tables_of(self._stores.store).get_leases()
        except Exception:
            self._is_store_well = False
        self._probed_at = time.monotonic()

    def _jobs(self) -> str:
        if not self._stores.is_open:
            return "failing"
        tables: Tables = tables_of(self._stores.store)
        return tables.jobs.engine.state
