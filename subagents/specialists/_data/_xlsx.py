"""Writes a result as an Excel workbook, in which no text is a formula or a link."""

import contextlib
import datetime
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import xlsxwriter

from ._selection import Selection, TextRow, is_number, json_value
from ._types import DataError
from ._wording import counted

MAX_ROWS = 1_048_575  # Excel's limit, less the header
MAX_CELL_CHARS = 32_767
MAX_CELLS = 2_000_000  # More would not be written within the time limit.
MIN_WIDTH, MAX_WIDTH = 8, 60
FIRST_DAY = datetime.datetime(1900, 3, 1)  # Excel's calendar is wrong before this day.
CREATED = datetime.datetime(2000, 1, 1)  # The real time would make every file's bytes differ.
DATE_FORMATS = {"date": "yyyy-mm-dd", "timestamp": "yyyy-mm-dd hh:mm:ss", "time": "hh:mm:ss"}
USE_CSV = "Export it as .csv or .parquet."


def write_xlsx(selection: Selection, rows: Iterable[TextRow], path: Path) -> list[str]:
    options = {"constant_memory": True, "tmpdir": str(selection.scratch)}
    with xlsxwriter.Workbook(path, options) as workbook:
        workbook.set_properties({"created": CREATED})
        sheet = workbook.add_worksheet("Result")
        sheet.freeze_panes(1, 0)
        bold = workbook.add_format({"bold": True})
        for column, (name, _) in enumerate(selection.columns):
            _write_text(sheet, 0, column, name, bold)
        styles = [
            workbook.add_format({"num_format": _number_format(kind, sql_type)})
            for kind, (_, sql_type) in zip(selection.kinds, selection.columns, strict=True)
        ]
        widths = [max(len(name), MIN_WIDTH) for name, _ in selection.columns]
        as_text = 0
        for number, row in enumerate(rows, 1):
            _check_size(number, len(row))
            for column, text in enumerate(row):
                if text is None:
                    continue
                widths[column] = max(widths[column], len(text))
                value = _value_of(text, selection.kinds[column])
                if isinstance(value, str):
                    _write_text(sheet, number, column, value)
                    as_text += selection.kinds[column] != "text"
                else:
                    sheet.write(number, column, value, styles[column])
        for column, width in enumerate(widths):
            sheet.set_column(column, column, min(width * 1.2 + 2, MAX_WIDTH))
    return _notes(selection, as_text)


def _check_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS:
        raise DataError(f"An Excel sheet holds at most {MAX_ROWS:,} rows. {USE_CSV}")
    if rows * columns > MAX_CELLS:
        raise DataError(f"The result has over {MAX_CELLS:,} cells, the limit for .xlsx. {USE_CSV}")


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any = None) -> None:
    if len(text) > MAX_CELL_CHARS:
        raise DataError(f"An Excel cell holds at most {MAX_CELL_CHARS:,} characters. {USE_CSV}")
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would put such a string into the file as XML, unescaped.
        styles = [style] if style else []
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:], *styles)
    else:
        sheet.write_string(row, column, text, style)


def _number_format(kind: str, sql_type: str) -> str:
    if kind == "decimal":
        decimals = int(sql_type.rstrip(")").split(",")[1])
        return f"#,##0.{'0' * decimals}".rstrip(".")
    if kind == "integer":
        return "0"  # No separators, since it may be a year or an id.
    return DATE_FORMATS.get(kind, "General")


def _value_of(text: str, kind: str) -> object:
    """The text itself, if Excel has no such number or date."""
    if is_number(kind) or kind == "boolean":
        return json_value(text, kind)
    with contextlib.suppress(ValueError):
        if kind == "time":
            return datetime.time.fromisoformat(text)
        if kind in ("date", "timestamp"):
            moment = datetime.datetime.fromisoformat(text).replace(tzinfo=None)
            return moment if moment >= FIRST_DAY else text
    return text


def _notes(selection: Selection, as_text: int) -> list[str]:
    notes = []
    if as_text:
        notes.append(
            f"Written as text: {counted(as_text, 'value')} that Excel cannot hold, such as a "
            "number of over 15 digits or a date before March 1900."
        )
    if any(sql_type == "TIMESTAMP WITH TIME ZONE" for _, sql_type in selection.columns):
        notes.append("Excel has no time zones, so times are written in UTC.")
    return notes
