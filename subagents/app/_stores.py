"""Where the app keeps conversations, and what an operator should know about that place."""

import asyncio
import logging
import os

from platformdirs import user_data_path
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from .._threads import in_thread
from ..history import is_deployed, lasting_folder, risk_of_place, warn_once
from ..runtime import wait_for
from ..storage import Database, Sqlite, SqlStore, StoreError, is_local, open_database
from ._settings import Settings, StartupError

ADVICE = "Name a PostgreSQL database in SUBAGENTS_STORE."

log = logging.getLogger("subagents")


async def store_url(settings: Settings) -> str:
    if settings.store:
        return settings.store
    if not is_deployed():
        return f"sqlite:///{user_data_path('shiny-subagents', appauthor=False)}/conversations.db"
    return f"sqlite:///{await lasting_folder() or '.subagents'}/conversations.db"


def risk_of(database: Database) -> str | None:
    """How this place could lose conversations."""
    if not isinstance(database, Sqlite):
        return None
    return risk_of_place(database.path, may_be_shared=not is_local(database.path))


class StoreOpener:
    """Opens the store at once, unless it has to ask Connect for a folder.

    Connect may register the hooks that name it only after it has loaded the app, so then the
    first request opens it.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._store: SqlStore | None = None
        self._opening = asyncio.Lock()
        if settings.store or not is_deployed() or os.environ.get("CONNECT_CONTENT_DATA_DIR"):
            try:
                self._open(wait_for(store_url(settings)))
            except StoreError as error:
                advice = "Choose another with SUBAGENTS_STORE or --store."
                raise StartupError(f"{error} {advice}") from None

    @property
    def is_open(self) -> bool:
        return self._store is not None

    @property
    def store(self) -> SqlStore:
        assert self._store is not None
        return self._store

    def close(self) -> None:
        if self._store:
            self._store.close()

    def middleware(self, app: ASGIApp) -> ASGIApp:
        async def once_open(scope: Scope, receive: Receive, send: Send) -> None:
            if self._store or scope["type"] == "lifespan" or await self.open_late():
                await app(scope, receive, send)
            else:
                text = "The app cannot open its store. Its log says why."
                await PlainTextResponse(text, status_code=503)(scope, receive, send)

        return once_open

    async def open_late(self) -> bool:
        async with self._opening:
            try:
                if self._store is None:
                    url = await store_url(self._settings)
                    await in_thread(lambda: self._open(url))
            except StoreError as error:
                log.error("%s %s", error, ADVICE)
        return self._store is not None

    def _open(self, url: str) -> None:
        database = open_database(url)
        risk = risk_of(database)
        if risk:
            warn_once(risk)
        self._store = SqlStore(database)
