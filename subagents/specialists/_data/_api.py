"""The four calls. Each imports its parts late, so that the package loads without the extra."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ._types import DataError, Result, Source

EXTRA_MODULES = ("duckdb", "python_calamine", "xlsxwriter")
EXPORT_SUFFIXES = (".xlsx", ".csv", ".parquet")


def describe(sources: Sequence[Source], cache: Path) -> str:
    """Each table's origin, columns, first rows and reading notes, as short text for a model.

    Args:
        sources: The conversation's files, oldest first, so that tables keep their names.
        cache: A folder that is private to the conversation. It can be deleted between calls.
    """
    with _plain_errors():
        from ._catalog import load_catalog
        from ._description import description

        return description(load_catalog(sources, cache))


def query(sources: Sequence[Source], cache: Path, sql: str, target: Path) -> Result:
    """Run one SELECT, and write all of its result to `target` as UTF-8 CSV."""
    return _write(sources, cache, sql, target, ".csv")


def export(sources: Sequence[Source], cache: Path, sql: str, target: Path) -> Result:
    """As `query`, in the format that `target` ends with: .xlsx, .csv or .parquet."""
    suffix = target.suffix.lower()
    if suffix not in EXPORT_SUFFIXES:
        raise DataError(f"The file's name must end with one of {', '.join(EXPORT_SUFFIXES)}.")
    return _write(sources, cache, sql, target, suffix)


def chart(
    sources: Sequence[Source],
    cache: Path,
    sql: str,
    kind: str,
    x: str,
    y: str,
    color: str | None = None,
    title: str | None = None,
) -> dict[str, Any]:
    """A Vega-Lite 6 spec that holds the result of `sql`.

    Args:
        kind: bar, line, area, scatter or pie.
        x: A column of the result. For a pie, it names the slices.
        y: Another. For a pie, it holds their sizes.
        color: A column that tells series apart.
    """
    with _plain_errors():
        from ._chart import chart_spec
        from ._selection import select

        with select(sources, cache, sql) as selection:
            return chart_spec(selection, kind, x, y, color, title)


def _write(sources: Sequence[Source], cache: Path, sql: str, target: Path, suffix: str) -> Result:
    with _plain_errors():
        from ._results import write_result
        from ._selection import select

        with select(sources, cache, sql) as selection:
            return write_result(selection, target, suffix)


@contextlib.contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name not in EXTRA_MODULES:
            raise
        message = f'Data files need {error.name}. Install it with: pip install ".[data]"'
        raise DataError(message) from None
    except OSError as error:
        cause = error.strerror or type(error).__name__
        raise DataError(f"The server could not read or write a file: {cause}.") from None
