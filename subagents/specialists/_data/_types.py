"""What the engine takes, returns and raises."""

from pathlib import Path, PurePath
from typing import NamedTuple

from ..._exceptions import SubagentsError

TEXT_SUFFIXES = (".csv", ".tsv")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
SUFFIXES = (*TEXT_SUFFIXES, *WORKBOOK_SUFFIXES, ".parquet")

JsonValue = str | int | float | bool | None
Column = tuple[str, str]  # a name and a SQL type


class DataError(SubagentsError):
    """Its message is for a model or a user: the cause, the fix, and no path of the server."""


class BadFile(DataError):
    """The fault is in the file's bytes, so reading them again would not help."""


class Source(NamedTuple):
    """A file of the conversation. `name` tells its format, since `path` may have no extension."""

    name: str
    path: Path
    sha256: str


class Result(NamedTuple):
    """What a query gave. `rows` counts all of them, and `first_rows` holds a few."""

    columns: list[Column]
    rows: int
    first_rows: list[list[JsonValue]]
    notes: list[str]


def is_data(name: str) -> bool:
    """Whether a file of this name can be read as tables."""
    return suffix_of(name) in SUFFIXES


def suffix_of(name: str) -> str:
    return PurePath(name).suffix.lower()
