"""The tables of a conversation, each with a name that needs no quotes in SQL."""

import functools
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

import duckdb

from ._cache import cached_tables
from ._database import SETTINGS, identifier
from ._header import unused_name
from ._import import Imported
from ._types import SUFFIXES, DataError, Source, is_data
from ._wording import listed, shortened

MAX_NAME_CHARS = 60


class Table(NamedTuple):
    name: str
    origin: str
    path: Path
    content: Imported

    def signature(self, max_columns: int) -> str:
        names = [identifier(shortened(name)) for name, _ in self.content.columns]
        return f"{self.name}({listed(names, max_columns)})"


class Catalog(NamedTuple):
    tables: list[Table]
    problems: list[str]  # one for each file that could not be read


def load_catalog(sources: Sequence[Source], cache: Path) -> Catalog:
    cache = cache.resolve()
    cache.mkdir(parents=True, exist_ok=True)
    catalog = Catalog([], [])
    distinct = {(source.name, source.sha256): source for source in sources}
    for source in distinct.values():
        try:
            _add_tables(catalog.tables, source, cache)
        except DataError as error:
            catalog.problems.append(f"{shortened(source.name)} could not be read. {error}")
    return catalog


def _add_tables(tables: list[Table], source: Source, cache: Path) -> None:
    if not is_data(source.name):
        raise DataError(f"Its name must end with one of {', '.join(SUFFIXES)}.")
    folder, contents = cached_tables(source, cache)
    for content in contents:
        words = PurePath(source.name).stem[:MAX_NAME_CHARS]
        if len(contents) > 1:
            words += f" {content.sheet}"
        name = unused_name(_plain_name(words), {table.name for table in tables})
        origin = shortened(source.name)
        if content.sheet is not None:
            origin += f", sheet {shortened(content.sheet)}"
        tables.append(Table(name, origin, folder / content.file, content))


def _plain_name(words: str) -> str:
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", words))
    letters = unicodedata.normalize("NFC", unaccented).casefold()
    name = re.sub(r"[\W_]+", "_", letters).strip("_")[: 2 * MAX_NAME_CHARS] or "data"
    if name[0].isdigit() or name in _keywords():
        return f"t_{name}"
    return name


@functools.cache
def _keywords() -> frozenset[str]:
    """Those that cannot name a table."""
    with duckdb.connect(config=SETTINGS) as database:
        found = database.execute(
            "SELECT keyword_name FROM duckdb_keywords()"
            " WHERE keyword_category IN ('reserved', 'type_function')"
        )
        return frozenset(name for (name,) in found.fetchall())
