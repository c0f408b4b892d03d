"""What SQLite and PostgreSQL have in common: transactions off the event loop, and migrations."""

import asyncio
import logging
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from alembic.util import CommandError

from .._exceptions import SubagentsError

T = TypeVar("T")
Lock = tuple[str, ...]
Word = tuple[str, bool]  # and whether a longer one that starts with it will do

BUSY_SECONDS = 10
THREADS = 4
FILE_THREADS = 2

log = logging.getLogger("subagents")

_alembic = threading.Lock()  # It keeps its state in a module.


class StoreError(SubagentsError):
    """The store could not be opened, read or written. The message holds none of its data."""


class NoStore(StoreError):
    """Nothing has been stored there yet."""


class Unreachable(StoreError):
    """Its message names the host, so it is for an operator."""


class Database(ABC):
    name: str  # for messages, so with no password
    password: str | None = None
    clock: sa.ColumnElement[float]  # seconds since 1970, the same for every host

    def __init__(self, engine: sa.Engine) -> None:
        self.engine = engine
        self._is_closed = False
        self._last_logged = ""
        # Threads of its own, so that no other blocking work can hold up a save.
        self._threads = ThreadPoolExecutor(max_workers=THREADS, thread_name_prefix="storage")
        self._threads_for_files = ThreadPoolExecutor(FILE_THREADS, thread_name_prefix="files")
        weakref.finalize(self, engine.dispose)

    @abstractmethod
    def begin(self, db: sa.Connection, lock: Lock | None) -> None:
        """A reader sees one moment. A writer holds `lock`, so what it reads stays as it is."""

    @abstractmethod
    def wipe(self) -> None:
        """Leave as little as can be of what was deleted."""

    @abstractmethod
    def for_dbos(self) -> tuple[sa.Engine, str | None]:
        """Connections of its own to this database, and the schema for its tables."""

    @abstractmethod
    def add_words(self, db: sa.Connection, entry: int, words: Sequence[str]) -> None:
        """To the engine's text index. Each is letters and digits, and is taken as it is."""

    @abstractmethod
    def having_words(self, either: Sequence[Sequence[Word]]) -> sa.Select[Any]:
        """The entries that have all the words of one of the lists."""

    @abstractmethod
    def own_secret(self, make: bool) -> str | None:
        """What encrypts sign-ins if no key is given. It is not in the database."""

    def prepare(self, *, create: bool) -> None:
        """Bring the schema up to date, or without `create` only check that it is.

        Any number of processes may do so at once.
        """
        config = Config()
        config.set_main_option("script_location", "subagents.storage:migrations")

        def check(db: sa.Connection) -> None:
            if not sa.inspect(db).has_table("subagents_schema"):
                raise NoStore(f"There is no store at {self.name}.")
            scripts = ScriptDirectory.from_config(config)
            version = db.scalar(sa.text("SELECT version_num FROM subagents_schema"))
            if not scripts.get_revision(version).is_head:
                raise StoreError("It is from an older release. `subagents doctor` migrates it.")

        def migrate(db: sa.Connection) -> None:
            config.attributes["connection"] = db
            command.upgrade(config, "head")
            # With nothing to migrate, a read-only store would go unnoticed until the first save.
            db.exec_driver_sql("UPDATE subagents_schema SET version_num = version_num")

        try:
            with _alembic:
                self.transact(migrate if create else check, lock=("schema",) if create else None)
        except CommandError:
            message = f"The store at {self.name} is from a newer release. Upgrade."
            raise StoreError(message) from None
        except NoStore:
            raise
        except StoreError as error:
            raise StoreError(f"Cannot use {self.name}. {error}") from None

    def close(self) -> None:
        self._is_closed = True
        self._threads.shutdown()
        self._threads_for_files.shutdown()
        self.engine.dispose()

    async def run(self, work: Callable[[sa.Connection], T], *, lock: Lock | None = None) -> T:
        return await self.off_loop(lambda: self.transact(work, lock=lock))

    async def off_loop(self, work: Callable[[], T], *, is_long: bool = False) -> T:
        """This is how the running app works, so its errors may be shown to a user."""
        if self._is_closed:
            raise ValueError("The store has been closed.")
        threads = self._threads_for_files if is_long else self._threads
        try:
            result = await asyncio.get_running_loop().run_in_executor(threads, work)
        except Unreachable as error:
            if str(error) != self._last_logged:
                self._last_logged = str(error)
                log.error("%s", error)
            what_failed = str(error).partition(":")[0]
            raise StoreError(f"{what_failed}: it cannot be reached.") from None
        self._last_logged = ""
        return result

    def is_about_the_connection(self, error: sa.exc.DBAPIError) -> bool:
        return False

    def transact(
        self, work: Callable[[sa.Connection], T], *, lock: Lock | None = None, retry: bool = True
    ) -> T:
        """Do `work` in one transaction. Only with a `lock` may it write."""
        try:
            with self.engine.begin() as db:
                self.begin(db, lock)
                result = work(db)
                retry = False  # A commit that gets no answer may still have happened.
            return result
        except sa.exc.DBAPIError as error:
            if not (retry and error.connection_invalidated):
                verb = "written" if lock else "read"
                kind = Unreachable if self.is_about_the_connection(error) else StoreError
                raise kind(f"The store could not be {verb}: {cause_of(error)}.") from None
        return self.transact(work, lock=lock, retry=False)


def cause_of(error: sa.exc.DBAPIError) -> str:
    """Only the first line, since PostgreSQL quotes the data in the others."""
    return str(error.orig).strip().partition("\n")[0].rstrip(".")
