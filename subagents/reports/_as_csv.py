"""A report's records as CSV, one to a row. In a spreadsheet, text stays text."""

import csv
import io

from .._formulas import is_formula
from ._report import Format, Report
from ._rows import COLUMNS, row_of

_BOM = "\ufeff"  # Without it, Excel does not take the file for UTF-8.


def as_csv(report: Report) -> str:
    """What the report lacks is said in a column, since CSV has no other place for it."""
    rows: list[dict[str, object]] = []
    for record in report.records:
        thumb, note = report.ratings.get(record.delegation_id, (None, None))
        rows.append(row_of(record) | {"thumb": thumb, "feedback": note})
    rows += [{"note": note} for note in report.notes]
    columns = ["conversation_id", *COLUMNS, "thumb", "feedback", "note"]
    return _BOM + csv_text(columns, [{"conversation_id": report.conversation_id} | r for r in rows])


def csv_text(columns: list[str], rows: list[dict[str, object]]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, columns)
    writer.writeheader()
    writer.writerows({name: _cell(value) for name, value in row.items()} for row in rows)
    return text.getvalue()


def _cell(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and is_formula(value) else value


FORMAT = Format("CSV", "csv", "text/csv", as_csv)
