"""Opens the database and brings its schema up to date."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

BUSY_SECONDS = 10


class StoreError(Exception):
    """The store could not be opened, read or written. The message holds none of its data."""


def open_engine(url: str, *, create: bool = True) -> sa.Engine:
    path = _sqlite_path(url)
    if not create and not os.path.exists(path):
        raise StoreError(f"There is no store at {path}.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        if not path.exists():
            path.touch(mode=0o600)
    except OSError as error:
        raise StoreError(f"Cannot create the store at {path}: {error.strerror}.") from None

    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(path)),
        connect_args={"timeout": BUSY_SECONDS, "isolation_level": None},
        hide_parameters=True,
    )
    sa.event.listen(engine, "connect", _configure)
    try:
        _migrate(engine, path)
    except BaseException:
        engine.dispose()
        raise
    return engine


@contextmanager
def transaction(engine: sa.Engine, *, write: bool = False) -> Iterator[sa.Connection]:
    try:
        with engine.begin() as connection:
            # A writer takes its lock first, so that what it reads cannot change under it.
            connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
            yield connection
    except sa.exc.DBAPIError as error:
        verb = "written" if write else "read"
        raise StoreError(f"The store could not be {verb}: {error.orig}.") from None


def wipe_log(engine: sa.Engine) -> None:
    """SQLite's write-ahead log holds deleted text until it is emptied."""
    with engine.connect() as connection:
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").close()


def _sqlite_path(url: str) -> Path:
    if not isinstance(url, str):
        raise TypeError(f"The store's URL must be a string, not {type(url).__name__}.")
    # Not parsed as a URL, since ?, # and % are ordinary in a path. Nor is it repeated in the
    # message, since it may hold a password.
    scheme, _, path = url.strip().partition(":///")
    if scheme != "sqlite" or path in ("", ":memory:"):
        raise StoreError("The store must be a SQLite file, named as sqlite:///path/to/file.db.")
    return Path(os.path.expanduser(path)).absolute()


def _configure(connection: sqlite3.Connection, _: Any) -> None:
    for pragma in ("synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _migrate(engine: sa.Engine, path: Path) -> None:
    config = Config()
    config.set_main_option("script_location", "storage:migrations")
    try:
        with transaction(engine, write=True) as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
            # With nothing to migrate, a read-only file would go unnoticed until the first save.
            connection.exec_driver_sql("UPDATE subagents_schema SET version_num = version_num")
        with engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode=WAL").close()
    except CommandError:
        raise StoreError(f"The store at {path} is from a newer release. Upgrade.") from None
    except (StoreError, sa.exc.DBAPIError) as error:
        raise StoreError(f"Cannot use {path}. {getattr(error, 'orig', error)}") from None
