"""Tells a model what tables there are, in a bounded length."""

import json

from ._catalog import Catalog, Table
from ._database import identifier
from ._wording import counted, first_lines, listed, shortened

MAX_CHARS = 12_000
MIN_TABLE_CHARS = 1_200
MAX_PROBLEM_CHARS = 1_500
MAX_NAMED_TABLES = 100


def description(catalog: Catalog) -> str:
    parts = first_lines(catalog.problems, MAX_PROBLEM_CHARS, "unreadable file")
    if not catalog.tables:
        return "\n".join([*parts, "There are no tables. Upload a CSV, Excel or Parquet file."])
    room = MAX_CHARS
    for index, table in enumerate(catalog.tables):
        if room < MIN_TABLE_CHARS:
            rest = listed([each.name for each in catalog.tables[index:]], MAX_NAMED_TABLES)
            parts.append(f"More tables, whose columns DESCRIBE gives: {shortened(rest, 2_000)}.")
            break
        share = room // (len(catalog.tables) - index)
        parts.append(_table_text(table, max(share, MIN_TABLE_CHARS)))
        room -= len(parts[-1])
    return "\n\n".join(parts)


def _table_text(table: Table, room: int) -> str:
    """The columns come first for room, then the notes, and then the rows."""
    content = table.content
    size = f"{counted(content.rows, 'row')}, {counted(len(content.columns), 'column')}"
    columns = [f"{identifier(name)} {shortened(kind)}" for name, kind in content.columns]
    lines = [
        f"Table {table.name} (from {table.origin}): {size}",
        "Columns: " + ", ".join(first_lines(columns, room // 2, "column")),
    ]
    room -= sum(map(len, lines))
    notes = [f"Note: {note}" for note in first_lines(content.notes, room * 3 // 4, "note")]
    room -= sum(map(len, notes))
    rows = [json.dumps(row, ensure_ascii=False) for row in content.first_rows]
    if rows:
        lines += ["First rows:", *first_lines(rows, room, "row")]
    return "\n".join(lines + notes)
