"""Reads each sheet of a workbook as a grid."""

import datetime
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from ._archive import check_size, inspect_archive, repacked
from ._grid import Grid, Row
from ._types import BadFile

MAX_SHEETS = 100
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)
DAMAGED = "It is damaged, or is not a workbook. Save it again as .xlsx or CSV."


def workbook_grids(path: Path) -> Iterator[Grid]:
    """Use each grid before asking for the next, so that only one sheet is in memory."""
    try:
        notes = inspect_archive(path)
        with _open(path) as workbook:
            sheets = [s for s in workbook.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
            if len(sheets) > MAX_SHEETS:
                raise BadFile(f"It has over {MAX_SHEETS} sheets. Save those that matter apart.")
            for sheet in sheets:
                grid = Grid(iter(()), sheet.name, list(notes))
                if sheet.visible != SheetVisibleEnum.Visible:
                    grid.notes.append("This sheet is hidden in the workbook.")
                grid.rows = _read(workbook.get_sheet_by_name(sheet.name), grid)
                yield grid
    except PasswordError:
        raise BadFile("It has a password. Save a copy without one.") from None
    except (CalamineError, *ZIP_ERRORS):
        raise BadFile(DAMAGED) from None
    except BaseException as error:
        # A panic in the reader's Rust code is no Exception, and its class cannot be imported.
        if type(error).__name__ == "PanicException":
            raise BadFile(DAMAGED) from None
        raise


def _open(path: Path) -> CalamineWorkbook:
    try:
        with path.open("rb") as file:
            return CalamineWorkbook.from_filelike(file)
    except PasswordError:
        raise
    except CalamineError:
        return CalamineWorkbook.from_filelike(repacked(path))


def _read(sheet: CalamineSheet, grid: Grid) -> Iterator[Row]:
    if sheet.start is None:
        return iter(())
    check_size(sheet.height, sheet.width)
    first_row, first_column = sheet.start
    values = sheet.to_python()
    if _fill_merged_labels(sheet, values, first_row, first_column):
        grid.notes.append("A label that is merged over several rows was repeated in each.")
    return _as_text(values, first_row + 1, grid)


def _as_text(values: list[list[Any]], first_number: int, grid: Grid) -> Iterator[Row]:
    is_rounded = False
    for number, row in enumerate(values, first_number):
        cells = [_text_of(value) for value in row]
        for index, value in enumerate(row):
            if isinstance(value, float) and not value.is_integer():
                grid.columns_with_fractions.add(index)
                is_rounded = is_rounded or float(cells[index]) != value
        yield number, cells
    if is_rounded:
        grid.notes.append("Numbers were rounded to the 15 digits that a spreadsheet shows.")


def _fill_merged_labels(
    sheet: CalamineSheet, values: list[list[Any]], first_row: int, first_column: int
) -> bool:
    """Says whether there were any. A number is not repeated, since sums would count it twice."""
    is_filled = False
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        column = left - first_column
        if top < first_row or not 0 <= column < sheet.width:
            continue
        rows = values[top - first_row : bottom - first_row + 1]
        if len(rows) < 2 or not isinstance(rows[0][column], str | datetime.date):
            continue
        for row in rows[1:]:
            row[column] = rows[0][column]
            is_filled = is_filled or row[column] != ""
    return is_filled


def _text_of(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        is_exact_integer = value.is_integer() and abs(value) < 2**53
        return str(int(value)) if is_exact_integer else f"{value:.15g}"
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(abs(value).total_seconds(), 60)
        hours, minutes = divmod(int(minutes), 60)
        sign = "-" if value < datetime.timedelta() else ""
        return f"{sign}{hours}:{minutes:02}:{seconds:06.3f}".removesuffix(".000")
    return str(value).replace("\0", "\ufffd")
