"""Writes a query's result to a file, within limits, and keeps its first rows."""

import csv
import json
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..._formulas import is_formula
from ._database import identifier, literal
from ._selection import Selection, TextRow, is_number, json_value
from ._types import DataError, JsonValue, Result
from ._wording import counted, shortened

MAX_ROWS = 2_000_000
MAX_RESULT_MB = 200
MAX_FIRST_ROWS = 50
MAX_FIRST_CHARS = 8_000
MAX_CELL_CHARS = 200
TOO_MUCH = "Filter it, group it, or add a LIMIT."


def write_result(selection: Selection, target: Path, suffix: str) -> Result:
    """`target` is not touched unless all goes well."""
    unfinished = selection.scratch / f"result{suffix}"
    rows = _MeasuredRows(selection)
    if suffix == ".csv":
        notes = _write_csv(selection, rows, unfinished)
    elif suffix == ".xlsx":
        from ._xlsx import write_xlsx  # Only this format needs its library.

        notes = write_xlsx(selection, rows, unfinished)
    else:
        notes = _write_parquet(selection, rows, unfinished)
    shutil.move(unfinished, target)
    first_rows = _first_rows(rows.first, selection.kinds, notes)
    return Result(selection.columns, rows.count, first_rows, selection.notes + notes)


class _MeasuredRows:
    """The rows of a selection, counted as they pass."""

    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self.count = 0
        self.first: list[TextRow] = []

    def __iter__(self) -> Iterator[TextRow]:
        room = MAX_RESULT_MB * 1024**2
        for row in self._selection.rows():
            self.count += 1
            room -= len("".join(filter(None, row)).encode()) + len(row)
            if self.count > MAX_ROWS:
                raise DataError(f"The result has over {MAX_ROWS:,} rows. {TOO_MUCH}")
            if room < 0:
                raise DataError(f"The result is over {MAX_RESULT_MB} MB. {TOO_MUCH}")
            if self.count <= MAX_FIRST_ROWS:
                self.first.append(row)
            yield row


def _write_csv(selection: Selection, rows: Iterable[TextRow], path: Path) -> list[str]:
    names = [name for name, _ in selection.columns]
    texts = [index for index, kind in enumerate(selection.kinds) if not is_number(kind)]
    escaped = sum(map(is_formula, names))
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(f"'{name}" if is_formula(name) else name for name in names)
        for row in rows:
            cells = list(row)
            for index in texts:
                cell = cells[index]
                if cell and is_formula(cell):
                    cells[index] = f"'{cell}"
                    escaped += 1
            writer.writerow(cells)
    if not escaped:
        return []
    return [
        f"In the CSV file, an apostrophe was put before {counted(escaped, 'cell')} "
        "that a spreadsheet would take for a formula."
    ]


def _write_parquet(selection: Selection, rows: Iterable[TextRow], path: Path) -> list[str]:
    selection.keep(MAX_ROWS + 1)
    for _ in rows:  # COPY cannot be stopped at a size, so the result is measured first.
        pass
    columns = ", ".join(_parquet_column(*column) for column in selection.columns)
    selection.database.execute(
        f"COPY (SELECT {columns} FROM {selection.relation})"
        f" TO {literal(path)} (FORMAT parquet, ROW_GROUP_SIZE 32768)"
    )
    return []


def _parquet_column(name: str, sql_type: str) -> str:
    """A sum of integers is a HUGEINT, which Parquet would hold as an inexact DOUBLE."""
    column = identifier(name)
    return f"CAST({column} AS DECIMAL(38, 0)) AS {column}" if sql_type == "HUGEINT" else column


def _first_rows(rows: list[TextRow], kinds: list[str], notes: list[str]) -> list[list[JsonValue]]:
    kept: list[list[JsonValue]] = []
    room = MAX_FIRST_CHARS
    is_cut = False
    for row in rows:
        cells = [cell and shortened(cell, MAX_CELL_CHARS) for cell in row]
        values = list(map(json_value, cells, kinds))
        room -= len(json.dumps(values, ensure_ascii=False))
        if room < 0:
            break
        kept.append(values)
        is_cut = is_cut or tuple(cells) != row
    if is_cut:
        notes.append("Long values are cut short in the rows shown, but whole in the file.")
    return kept
