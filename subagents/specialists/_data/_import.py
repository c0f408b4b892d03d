"""Turns one file into typed Parquet files, one for each table in it."""

import contextlib
import shutil
from collections.abc import Generator
from pathlib import Path
from typing import NamedTuple

import duckdb

from ._body import Body, write_body
from ._columns import TextColumn
from ._csv import csv_grid
from ._database import Connection, connect, identifier, literal, one_row, parquet_scan
from ._formulas import unescaped
from ._grid import MAX_COLUMNS, Grid
from ._header import column_names
from ._types import TEXT_SUFFIXES, BadFile, Column, Source, suffix_of
from ._values import Values
from ._wording import counted, listed, shortened

MAX_FILE_MB = 500
SHOWN_ROWS = 3
SHOWN_CELL_CHARS = 40
ROW_GROUP_BYTES = 4 * 1024**2  # A group is held in memory, several times over, while written.
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Imported(NamedTuple):
    file: str  # in the folder that it was imported to
    sheet: str | None
    columns: list[Column]
    rows: int
    first_rows: list[list[str | None]]
    notes: list[str]


def import_file(source: Source, folder: Path) -> list[Imported]:
    size = source.path.stat().st_size
    if size > MAX_FILE_MB * 1024**2:
        raise BadFile(f"It is over {MAX_FILE_MB} MB. Save it with fewer rows or columns.")
    if size == 0:
        raise BadFile("It is empty.")
    tables: list[Imported] = []
    with connect(folder) as database:
        if suffix_of(source.name) == ".parquet":
            return [_import_parquet(database, source.path, folder / "0.parquet")]
        with contextlib.closing(_grids(source)) as grids:
            for number, grid in enumerate(grids):
                table = _import_grid(database, grid, folder / f"{number}.parquet")
                if table:
                    tables.append(table)
    if not tables:
        raise BadFile("It has no cell with a value.")
    return tables


def _grids(source: Source) -> Generator[Grid, None, None]:
    with source.path.open("rb") as file:
        is_renamed_workbook = file.read(4) in WORKBOOK_STARTS
    if suffix_of(source.name) in TEXT_SUFFIXES and not is_renamed_workbook:
        yield csv_grid(source.path)
    else:
        from ._workbook import workbook_grids  # A CSV file need not wait for its reader to load.

        yield from workbook_grids(source.path)


def _import_parquet(database: Connection, path: Path, target: Path) -> Imported:
    shutil.copyfile(path, target)
    try:
        return _summary(database, target, None, [])
    except (duckdb.InterruptException, duckdb.OutOfMemoryException):
        raise
    except duckdb.Error:
        raise BadFile("It is damaged, or is not a Parquet file. Export it again.") from None


def _import_grid(database: Connection, grid: Grid, target: Path) -> Imported | None:
    work = target.with_suffix("")
    work.mkdir()
    try:
        body = write_body(grid, work / "cells.jsonl")
        if body is None:
            return None
        options = f"(FORMAT parquet, ROW_GROUP_SIZE {_group_rows(body)})"
        scan = _text_scan(work / "cells.jsonl", body)
        database.execute(f"COPY ({scan}) TO {literal(work / 'cells')} {options}")
        (work / "cells.jsonl").unlink()
        database.execute(f"CREATE OR REPLACE VIEW cells AS FROM {parquet_scan(work / 'cells')}")
        columns = _typed_columns(database, grid, body, work)
        database.execute(f"COPY (SELECT {columns} FROM cells) TO {literal(target)} {options}")
    finally:
        shutil.rmtree(work, ignore_errors=True)
    return _summary(database, target, grid.sheet, grid.notes)


def _group_rows(body: Body) -> int:
    row_bytes = body.longest_row + 16 * len(body.labels)
    return max(ROW_GROUP_BYTES // row_bytes, 2048)


def _text_scan(path: Path, body: Body) -> str:
    """JSON, since DuckDB's CSV reader keeps in memory all that it has read."""
    cells = ", ".join(f"nullif(row[{i + 2}], '') AS c{i}" for i in range(len(body.labels)))
    return f"""SELECT CAST(row[1] AS BIGINT) AS number, {cells}
        FROM read_json({literal(path)}, columns = {{row: 'VARCHAR[]'}}, records = false,
            format = 'newline_delimited', hive_partitioning = false,
            maximum_object_size = {max(2 * body.longest_row, 1024**2)})"""


def _typed_columns(database: Connection, grid: Grid, body: Body, work: Path) -> str:
    """The select list that names and converts the columns of `cells`."""
    is_csv = grid.sheet is None
    labels, columns, blank = {}, {}, []
    for index, label in enumerate(body.labels):
        values = Values(database, f"c{index}", work, _group_rows(body))
        if not label.strip() and not values.sample and not values.count(markers=True)[0]:
            blank.append(str(index + 1))
            continue
        labels[index] = unescaped(label) if is_csv else label
        has_fractions = index in grid.columns_with_fractions
        columns[index] = TextColumn(f"c{index}", values, is_csv, has_fractions)
    if blank:
        grid.notes.append(f"Skipped {counted(len(blank), 'blank column')} (at {listed(blank)}).")
    styles = {column.proven_style() for column in columns.values()}
    selected = []
    for index, name in column_names(labels, grid.notes).items():
        conversion = columns[index].conversion(name, styles, grid.is_comma_separated)
        selected.append(f"{conversion.sql} AS {identifier(name)}")
        grid.notes.extend(f"{identifier(name)} {note}." for note in conversion.notes)
    return ", ".join(selected)


def _summary(database: Connection, path: Path, sheet: str | None, notes: list[str]) -> Imported:
    scan = parquet_scan(path)
    columns = [(row[0], row[1]) for row in database.execute(f"DESCRIBE FROM {scan}").fetchall()]
    if len(columns) > MAX_COLUMNS:
        raise BadFile(f"It has over {MAX_COLUMNS:,} columns. Save it with fewer.")
    (rows,) = one_row(database, f"SELECT count(*) FROM {scan}")
    first = database.execute(f"SELECT CAST(COLUMNS(*) AS VARCHAR) FROM {scan} LIMIT {SHOWN_ROWS}")
    first_rows = [
        [cell and shortened(cell, SHOWN_CELL_CHARS) for cell in row] for row in first.fetchall()
    ]
    return Imported(path.name, sheet, columns, rows, first_rows, notes)
