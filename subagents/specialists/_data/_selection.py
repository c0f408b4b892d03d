"""A query that has passed the guard, on a locked connection that holds its tables."""

import contextlib
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import duckdb

from ._cache import scratch_folder
from ._catalog import Catalog, Table, load_catalog
from ._database import Connection, connect, identifier, literal, message_of, parquet_scan
from ._grid import MAX_COLUMNS
from ._guard import UnknownTable, tables_read_by
from ._types import Column, DataError, JsonValue, Source
from ._wording import first_lines

MAX_NOTE_CHARS = 3_000
MAX_LISTING_CHARS = 3_000
MAX_EXACT_DIGITS = 15  # of a number in JavaScript or Excel
BATCH_ROWS = 256

TextRow = tuple[str | None, ...]


class Selection:
    def __init__(self, database: Connection, sql: str, scratch: Path, notes: list[str]) -> None:
        self.database = database
        self.scratch = scratch
        self.notes = notes
        self.relation = f"query({literal(sql)})"
        described = database.execute(f"DESCRIBE FROM {self.relation}").fetchall()
        self.columns: list[Column] = [(row[0], row[1]) for row in described]
        self.kinds = [_kind_of(sql_type) for _, sql_type in self.columns]
        if len(self.columns) > MAX_COLUMNS:
            raise DataError(f"The result has over {MAX_COLUMNS:,} columns. Select fewer.")

    def keep(self, max_rows: int) -> None:
        """Runs the query now, for a result that is read twice. A sample would differ each time."""
        self.database.execute(f'CREATE TABLE "kept rows" AS FROM {self.relation} LIMIT {max_rows}')
        self.relation = '"kept rows"'

    def rows(self) -> Iterator[TextRow]:
        """Runs the query. As text, since Python's types cannot hold every value of DuckDB's."""
        result = self.database.execute(f"SELECT CAST(COLUMNS(*) AS VARCHAR) FROM {self.relation}")
        for batch in iter(lambda: result.fetchmany(BATCH_ROWS), []):
            yield from batch


@contextlib.contextmanager
def select(sources: Sequence[Source], cache: Path, sql: str) -> Iterator[Selection]:
    cache = cache.resolve()
    catalog = load_catalog(sources, cache)
    paths = [table.path for table in catalog.tables]
    used: list[Table] = []
    try:
        with scratch_folder(cache) as scratch, connect(scratch, paths) as database:
            names = tables_read_by(database, sql, {table.name for table in catalog.tables})
            used = [table for table in catalog.tables if table.name in names]
            for table in used or catalog.tables:  # SHOW TABLES names none.
                view = identifier(table.name)
                database.execute(f"CREATE VIEW {view} AS FROM {parquet_scan(table.path)}")
            yield Selection(database, sql, scratch, _notes(catalog, used))
    except UnknownTable as error:
        lines = [str(error), *_listing(catalog.tables, 12), *_problems(catalog)]
        raise DataError("\n".join(lines)) from None
    except duckdb.BinderException as error:
        lines = [message_of(error, cache), *_listing(used or catalog.tables, 100)]
        raise DataError("\n".join(lines)) from None
    except duckdb.Error as error:
        raise DataError(message_of(error, cache)) from None


def _notes(catalog: Catalog, used: list[Table]) -> list[str]:
    notes = [f"{table.name}: {note}" for table in used for note in table.content.notes]
    return first_lines(notes, MAX_NOTE_CHARS, "note") + _problems(catalog)


def _problems(catalog: Catalog) -> list[str]:
    return first_lines(catalog.problems, MAX_NOTE_CHARS, "unreadable file")


def _listing(tables: list[Table], max_columns: int) -> list[str]:
    if not tables:
        return ["There are no tables."]
    signatures = [table.signature(max_columns)[: MAX_LISTING_CHARS - 1] for table in tables]
    return ["The tables and their columns:", *first_lines(signatures, MAX_LISTING_CHARS, "table")]


def _kind_of(sql_type: str) -> str:
    patterns = {
        "integer": "U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER",
        "decimal": r"DECIMAL\([\d, ]+\)",
        "float": "FLOAT|DOUBLE",
        "boolean": "BOOLEAN",
        "date": "DATE",
        "timestamp": r"TIMESTAMP[\w ]*",
        "time": "TIME",
    }
    return next((kind for kind in patterns if re.fullmatch(patterns[kind], sql_type)), "text")


def is_number(kind: str) -> bool:
    return kind in ("integer", "decimal", "float")


def json_value(text: str | None, kind: str) -> JsonValue:
    """A number stays text if JavaScript or Excel could not hold it."""
    if text is None:
        return None
    if kind == "boolean":
        return text == "true"
    if kind == "float":
        return float(text) if math.isfinite(float(text)) else text
    if kind == "integer" and len(text.lstrip("-")) <= MAX_EXACT_DIGITS:
        return int(text)
    if kind == "decimal" and len(text.replace(".", "").strip("-0")) <= MAX_EXACT_DIGITS:
        return float(text)
    return text
