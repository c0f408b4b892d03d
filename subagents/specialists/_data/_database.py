"""A DuckDB connection that reaches only the files it is given, under limits."""

import contextlib
import re
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import duckdb

from ._types import DataError
from ._wording import shortened

MAX_SECONDS = 60
MAX_MEMORY_MB = 512
MAX_TEMP_MB = 2048

Connection = duckdb.DuckDBPyConnection

SETTINGS: dict[str, Any] = {
    "threads": 1,  # With more, a result's order and a float's last digit vary between runs.
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "allow_persistent_secrets": False,
    "python_enable_replacements": False,  # Else a table's name could be a Python variable's.
    "enable_external_file_cache": False,  # It would hold whole files in memory.
}


@contextlib.contextmanager
def connect(scratch: Path, readable: Sequence[Path] = ()) -> Iterator[Connection]:
    """It can use the folder `scratch` and the files in `readable`. Its settings are locked."""
    limits = {
        "memory_limit": f"{MAX_MEMORY_MB}MiB",
        "temp_directory": str(scratch / "spill"),
    }
    with duckdb.connect(config=SETTINGS | limits) as database:
        database.execute(f"SET max_temp_directory_size = '{MAX_TEMP_MB}MiB'")
        database.execute("SET TimeZone = 'UTC'")
        database.execute("SET enable_progress_bar = false")
        database.execute("SET parquet_metadata_cache = true")
        database.execute("SET allowed_directories = ?", [[str(scratch)]])
        if readable:
            database.execute("SET allowed_paths = ?", [[str(path) for path in readable]])
        database.execute("SET enable_external_access = false")
        database.execute("SET lock_configuration = true")
        with _time_limit(database):
            try:
                yield database
            except (duckdb.OutOfMemoryException, MemoryError) as error:
                raise DataError(_out_of_room(error)) from None


@contextlib.contextmanager
def _time_limit(database: Connection) -> Iterator[None]:
    deadline = time.monotonic() + MAX_SECONDS
    finished = threading.Event()

    def interrupt_when_late() -> None:
        # Again and again, since an interrupt between two statements is forgotten.
        while not finished.wait(0.05):
            if time.monotonic() > deadline:
                database.interrupt()

    watcher = threading.Thread(target=interrupt_when_late, daemon=True)
    watcher.start()
    try:
        yield
    except duckdb.Error:
        if time.monotonic() <= deadline:
            raise
        raise DataError(f"It was stopped after {MAX_SECONDS} seconds. Use less data.") from None
    finally:
        finished.set()
        watcher.join()


def _out_of_room(error: Exception) -> str:
    needed = f"{MAX_MEMORY_MB:,} MB of memory"
    if "max_temp_directory_size" in str(error):
        needed = f"{MAX_TEMP_MB:,} MB of temporary disk"
    return f"It needs more than {needed}. Use fewer rows or columns, and check any join."


def message_of(error: Exception, cache: Path) -> str:
    """DuckDB's words, without the SQL that we wrapped around the query, and without paths."""
    message = str(error).partition("\n\nLINE ")[0].strip()
    for folder in (str(cache), cache.as_posix()):
        message = re.sub(re.escape(folder) + r"""[^\s"']*""", "(file)", message)
    return shortened(message, 600)


def one_row(database: Connection, sql: str) -> tuple[Any, ...]:
    return database.execute(sql).fetchall()[0]


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: str | Path) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def parquet_scan(path: Path) -> str:
    # Else a folder named like a=b anywhere above the file would add a column.
    return f"read_parquet({literal(path)}, hive_partitioning = false)"
