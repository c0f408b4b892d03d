"""Takes up background jobs when the app starts, and saves its work when it ends.

Shiny's own hook for the end cannot wait for anything.
"""

from collections.abc import Callable

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..audit import indexer_of
from ..conversations import Host, JobRunner, Place, job_runner_of, registry
from ._stores import StoreOpener


class WorkWithoutTabs:
    def __init__(
        self,
        stores: StoreOpener,
        host_for: Callable[[Place, frozenset[str]], Host],
        *,
        runs_jobs: bool,
    ) -> None:
        self._stores = stores
        self._host_for = host_for
        self._runs_jobs = runs_jobs
        self._jobs: JobRunner | None = None

    def middleware(self, app: ASGIApp) -> ASGIApp:
        async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
            async def receive_after_saving() -> Message:
                message = await receive()
                if message["type"] == "lifespan.shutdown":
                    await self._end()
                return message

            self._start()
            await app(scope, receive_after_saving if scope["type"] == "lifespan" else receive, send)

        return wrapped

    def _start(self) -> None:
        """On Connect, the store may be opened only at the first request."""
        if self._jobs is None and self._stores.is_open:
            indexer_of(self._stores.store).start()
            self._jobs = job_runner_of(self._stores.store)
            assert self._jobs
            self._jobs.host_for = self._host_for
            if self._runs_jobs:
                self._jobs.launch()

    async def _end(self) -> None:
        if self._jobs:
            self._jobs.shut_down()
        await registry.shut_down()
