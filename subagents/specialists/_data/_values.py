"""The values of one column of text, for the many questions that choosing its type asks."""

from pathlib import Path
from typing import Any

from ._database import Connection, literal, parquet_scan
from ._spellings import MISSING

SAMPLE_VALUES = 100


def is_marker(cell: str) -> str:
    """SQL for whether a cell says that there is no value, as N/A does."""
    markers = ", ".join(map(literal, MISSING))
    return f"(strlen({cell}) <= {max(map(len, MISSING))} AND lower({cell}) IN ({markers}))"


class Values:
    """In its conditions, `value` is a cell that is neither empty nor a marker."""

    def __init__(self, database: Connection, cell: str, folder: Path, group_rows: int) -> None:
        self._database = database
        # A file of its own, since each query of a wide table takes long to plan.
        path = folder / f"{cell}.parquet"
        database.execute(
            f"""COPY (SELECT number, {cell} AS value, {is_marker(cell)} AS is_marker
                      FROM cells WHERE {cell} IS NOT NULL)
                TO {literal(path)} (COMPRESSION uncompressed, ROW_GROUP_SIZE {group_rows})"""
        )
        self._scan = parquet_scan(path)
        self.sample: list[str] = [text for (text,) in self.select("value", limit=SAMPLE_VALUES)]

    def select(
        self, columns: str, where: str = "true", limit: int = 100, markers: bool = False
    ) -> list[tuple[Any, ...]]:
        sql = f"SELECT {columns} FROM {self._scan} WHERE is_marker = {markers} AND ({where})"
        return self._database.execute(f"{sql} LIMIT {limit}").fetchall()

    def first(self, where: str) -> str | None:
        found = self.select("value", where, limit=1)
        return found[0][0] if found else None

    def count(self, where: str = "true", markers: bool = False) -> tuple[int, str]:
        """How many there are, and the first."""
        [(count, first)] = self.select("count(*), first(value)", where, markers=markers)
        return count, first or ""
