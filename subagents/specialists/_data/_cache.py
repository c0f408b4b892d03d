"""Imports each file once, into a folder that is named for its content."""

import contextlib
import json
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb
from filelock import FileLock

from ..._exceptions import log_unexpected
from ._database import message_of
from ._import import Imported, import_file
from ._types import BadFile, DataError, Source, suffix_of

VERSION = 1  # Raise it when files are read another way, so that old imports are not used.
MAX_ATTEMPTS = 2
RETRY_SECONDS = 600
ABANDONED_SECONDS = 600


def cached_tables(source: Source, cache: Path) -> tuple[Path, list[Imported]]:
    """The tables of a file, and the folder that holds them."""
    if not re.fullmatch("[0-9a-fA-F]{64}", source.sha256):
        raise ValueError(f"sha256 must be 64 hex digits, not {source.sha256!r}.")
    folder = cache / f"{source.sha256}-{suffix_of(source.name)[1:]}-{VERSION}"
    manifest = folder / "manifest.json"
    if not manifest.exists():
        # The system frees the lock of a process that is killed.
        with FileLock(folder.with_suffix(".lock")):
            if not manifest.exists():
                unfinished = manifest.with_suffix(".part")
                unfinished.write_text(json.dumps(_attempt(source, folder)), encoding="utf-8")
                unfinished.replace(manifest)
    outcome = json.loads(manifest.read_text(encoding="utf-8"))
    if "error" in outcome:
        raise BadFile(outcome["error"])
    return folder, [Imported(*fields) for fields in outcome["tables"]]


def _attempt(source: Source, folder: Path) -> dict[str, Any]:
    """The manifest. It raises instead if another attempt might go better."""
    if not source.path.is_file():
        raise DataError("It is no longer on the server. Upload it again.")
    counter = folder.with_suffix(".attempts")
    _empty(folder)
    _count_attempt(counter)
    try:
        return {"tables": import_file(source, folder)}
    except BadFile as error:
        _empty(folder)
        return {"error": str(error)}
    except ModuleNotFoundError:
        counter.unlink()
        raise
    except DataError:
        raise
    except duckdb.Error as error:
        raise DataError(message_of(error, folder.parent)) from None
    except OSError as error:
        raise DataError(f"The server could not import it: {error.strerror}.") from None
    except Exception as error:
        log_unexpected("A data file could not be imported.", error)
        raise DataError("Its reader failed. Save it again as CSV or .xlsx.") from None


def _count_attempt(counter: Path) -> None:
    """Before it starts, so that a file that kills the process is left alone for a while."""
    attempts = int(counter.read_text() or 0) if counter.exists() else 0
    if attempts >= MAX_ATTEMPTS and _age_of(counter) < RETRY_SECONDS:
        raise DataError(
            f"Reading it was cut short {attempts} times. Upload a smaller file, "
            f"or try again in {RETRY_SECONDS // 60} minutes."
        )
    counter.write_text(str(attempts + 1))


def _age_of(path: Path) -> float:
    return time.time() - path.stat().st_mtime


def _empty(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(exist_ok=True)


@contextlib.contextmanager
def scratch_folder(cache: Path) -> Iterator[Path]:
    """A folder for one call. Those that killed calls left behind are deleted here."""
    for folder in cache.glob("scratch-*"):
        with contextlib.suppress(OSError):
            if _age_of(folder) > ABANDONED_SECONDS:
                shutil.rmtree(folder)
    with tempfile.TemporaryDirectory(
        prefix="scratch-", dir=cache, ignore_cleanup_errors=True
    ) as name:
        yield Path(name)
