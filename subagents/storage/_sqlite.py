"""A store in a SQLite file."""

import os
import sqlite3
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from ._database import BUSY_SECONDS, Database, Lock, NoStore, StoreError, Word, cause_of
from ._disks import is_local
from ._sealing import secret_in

WIPE_WAIT_MS = 200
WIPE_AGAIN_SECONDS = 2
MERGE_PAGES = 250  # in one transaction, for which saves wait

_words = sa.table("subagents_words", sa.column("rowid"), sa.column("words"))
_MERGE = sa.text("INSERT INTO subagents_words (subagents_words, rank) VALUES ('merge', :pages)")


class Sqlite(Database):
    clock = sa.literal_column("(julianday('now') - 2440587.5) * 86400.0", sa.Float)

    def __init__(self, path: str) -> None:
        self.path = Path(os.path.expanduser(path)).absolute()
        self.name = str(self.path)
        engine = sa.create_engine(
            sa.URL.create("sqlite", database=self.name),
            connect_args={"timeout": BUSY_SECONDS, "isolation_level": None},
            hide_parameters=True,
        )
        sa.event.listen(engine, "connect", _configure)
        super().__init__(engine)
        self._wiping = threading.Lock()
        self._closed = threading.Event()

    def prepare(self, *, create: bool) -> None:
        if not create and not os.path.exists(self.path):
            raise NoStore(f"There is no store at {self.path}.")
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            if not self.path.exists():
                self.path.touch(mode=0o600)
        except OSError as error:
            raise StoreError(f"Cannot create the store at {self.path}: {error.strerror}.") from None
        super().prepare(create=create)
        if create:  # Otherwise it is an operator's visit, and the app's choice stands.
            # WAL needs memory that all processes share, and Connect's may be on several hosts.
            product = os.environ.get("POSIT_PRODUCT") or os.environ.get("RSTUDIO_PRODUCT", "")
            one_host = is_local(self.path) and not product.startswith("CONNECT")
            self._use_journal("WAL" if one_host else "DELETE")

    def begin(self, db: sa.Connection, lock: Lock | None) -> None:
        db.exec_driver_sql("BEGIN IMMEDIATE" if lock else "BEGIN")

    def wipe(self) -> None:
        """The index holds deleted words until it is merged, and the log until it is emptied.

        A large index takes several steps, and another process's read keeps the log from being
        emptied. So it goes on by itself until it is done.
        """
        if not self._wipe_some(-MERGE_PAGES) and self._wiping.acquire(blocking=False):
            threading.Thread(target=self._wipe_later, name="wipe", daemon=True).start()

    def for_dbos(self) -> tuple[sa.Engine, None]:
        # In our file, since one of its own would be open to every user of the machine.
        options = {"timeout": BUSY_SECONDS, "isolation_level": "IMMEDIATE"}
        engine = sa.create_engine(self.engine.url, connect_args=options)
        sa.event.listen(engine, "connect", _configure)
        return engine, None

    def add_words(self, db: sa.Connection, entry: int, words: Sequence[str]) -> None:
        db.execute(_words.insert(), {"rowid": entry, "words": " ".join(words)})

    def having_words(self, either: Sequence[Sequence[Word]]) -> sa.Select[Any]:
        query = " OR ".join(" AND ".join(map(_quoted, words)) for words in either)
        return sa.select(_words.c.rowid).where(sa.column(_words.name).match(query))

    def own_secret(self, make: bool) -> str | None:
        return secret_in(self.path.with_name(f"{self.path.name}.key"), make)

    def close(self) -> None:
        self._closed.set()
        with self._wiping:
            super().close()

    def _wipe_some(self, pages: int) -> bool:
        """To FTS5, a number below zero starts a merge of everything, and one above goes on."""

        def merge(db: sa.Connection) -> bool:
            changes = sa.select(sa.func.total_changes())
            for step in (pages, MERGE_PAGES):
                before = db.execute(changes).scalar_one()
                db.execute(_MERGE, {"pages": step})
            return bool(db.execute(changes).scalar_one() - before < 2)

        with suppress(StoreError):
            is_merged = self.transact(merge, lock=("words",))
            return self._empty_log() and is_merged
        return False

    def _empty_log(self) -> bool:
        with suppress(sa.exc.DBAPIError), self.engine.connect() as db:
            db.exec_driver_sql(f"PRAGMA busy_timeout={WIPE_WAIT_MS}").close()
            try:
                return not db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
            finally:
                db.exec_driver_sql(f"PRAGMA busy_timeout={BUSY_SECONDS * 1000}").close()
        return False

    def _wipe_later(self) -> None:
        try:
            while not self._closed.wait(WIPE_AGAIN_SECONDS) and not self._wipe_some(MERGE_PAGES):
                pass
        finally:
            self._wiping.release()

    def _use_journal(self, mode: str) -> None:
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                with self.engine.connect() as db:
                    return db.exec_driver_sql(f"PRAGMA journal_mode={mode}").close()
            except sa.exc.DBAPIError as error:
                # For this one statement, SQLite does not wait for other processes.
                if "locked" not in cause_of(error) or time.monotonic() > deadline:
                    raise StoreError(f"Cannot use {self.path}: {cause_of(error)}.") from None
            self.engine.dispose()
            time.sleep(0.05)


def _quoted(word: Word) -> str:
    text, is_start = word
    return '"' + text.replace('"', '""') + ('"*' if is_start else '"')


def _configure(connection: sqlite3.Connection, _: Any) -> None:
    for pragma in ("synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")
