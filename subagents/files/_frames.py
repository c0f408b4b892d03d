"""A data frame as a CSV file, and in a few words."""

import codecs
import csv
import shutil
from pathlib import Path

from .._formulas import is_formula
from ..records import counted, cut
from ..tools import Table, as_text

MAX_CELLS = 10_000_000
CELLS_AT_ONCE = 100_000
FIRST_ROWS = 10
MAX_NAMED_COLUMNS = 100
MAX_PREVIEW_CHARS = 4_000


def write_csv(table: Table, path: Path) -> str:
    """Returns a caption, which says what the file lacks or spells otherwise."""
    width, quoted = max(1, len(table.names)), 0
    kept = min(table.rows, MAX_CELLS // width)

    def cell_text(cell: object) -> object:
        nonlocal quoted
        if cell is None or isinstance(cell, int | float):
            return cell
        text = as_text(cell)
        if isinstance(cell, str) and is_formula(text):
            quoted += 1
            return f"'{text}"
        return text

    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(cell_text, table.names))
        step = max(1, CELLS_AT_ONCE // width)
        for start in range(0, kept, step):
            columns = table.columns(start, min(start + step, kept))
            writer.writerows(zip(*(map(cell_text, column) for column in columns), strict=True))
    mark_as_utf8(path)
    notes = [f"A table of {shape_of(table)}"]
    if kept < table.rows:
        notes.append(f"The file has only the first {kept:,} rows")
    if quoted:
        notes.append(f"In the file, a ' keeps {counted(quoted, 'cell')} from being a formula")
    return ". ".join(notes)


def mark_as_utf8(path: Path) -> None:
    """Without the mark Excel garbles a CSV file. Some programs trip on it, so ASCII has none."""
    marked = path.with_name(f"{path.name}.marked")
    with path.open("rb") as file:
        if all(chunk.isascii() for chunk in iter(lambda: file.read(1 << 20), b"")):
            return
        file.seek(0)
        with marked.open("wb") as output:
            output.write(codecs.BOM_UTF8)
            shutil.copyfileobj(file, output)
    marked.replace(path)


def outline_of(table: Table) -> str:
    """For a model, in place of a frame that is too large for it."""
    typed = [f"{name} ({kind})" for name, kind in zip(table.names, table.types, strict=True)]
    unnamed = len(typed) - MAX_NAMED_COLUMNS
    columns = ", ".join(typed[:MAX_NAMED_COLUMNS]) + (f", and {unnamed:,} more" * (unnamed > 0))
    first = cut(as_text(table.first(FIRST_ROWS)), MAX_PREVIEW_CHARS)
    columns = cut(columns, MAX_PREVIEW_CHARS)
    return f"A table of {shape_of(table)}.\nColumns: {columns}\nFirst rows: {first}"


def shape_of(table: Table) -> str:
    return f"{counted(table.rows, 'row')} and {counted(len(table.names), 'column')}"
