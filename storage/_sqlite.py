"""A store in a SQLite file."""

import os
import sqlite3
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from ._database import BUSY_SECONDS, Database, Lock, NoStore, StoreError, cause_of
from ._disks import is_local

WIPE_WAIT_MS = 200
WIPE_AGAIN_SECONDS = 2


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
        """The write-ahead log holds deleted text until it is emptied.

        Another process's read prevents that, so it is then tried again until it works.
        """
        if not self._empty_log() and self._wiping.acquire(blocking=False):
            threading.Thread(target=self._wipe_later, name="wipe", daemon=True).start()

    def for_dbos(self) -> tuple[sa.Engine, None]:
        # In our file, since one of its own would be open to every user of the machine.
        options = {"timeout": BUSY_SECONDS, "isolation_level": "IMMEDIATE"}
        engine = sa.create_engine(self.engine.url, connect_args=options)
        sa.event.listen(engine, "connect", _configure)
        return engine, None

    def close(self) -> None:
        self._closed.set()
        with self._wiping:
            super().close()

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
            while not self._closed.wait(WIPE_AGAIN_SECONDS) and not self._empty_log():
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


def _configure(connection: sqlite3.Connection, _: Any) -> None:
    for pragma in ("synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")
