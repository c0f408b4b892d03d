"""Separates a grid's rows of data from its titles, header, totals and footnotes."""

import itertools
import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import orjson

from ._grid import MAX_COLUMNS, Grid, Row
from ._header import cell_at, filled, find_header
from ._spellings import kind_of
from ._types import BadFile
from ._wording import counted, shown

HEAD_ROWS = 100
TAIL_ROWS = 30

TOTAL = (
    "(?i:(?:grand |sub-? ?)?totals?|sum|summe|gesamt|gesamtsumme|gesamtergebnis|insgesamt"
    "|totale|totaal|total général|summa|合計|合计|总计)"
)
TOTAL_LABEL = f"{TOTAL}(?:[ :].{{0,40}})?|.{{1,40}} (?i:total)"
FOOTNOTE = re.compile(
    r"[*#†©]|\(?\d+ (rows?|records?)|\[\d\]|(sources?|notes?|quelle)\b.*:|end of "
    r"|(generated|exported|printed|created|prepared)\b|page \d",
    re.IGNORECASE,
)


class Body(NamedTuple):
    labels: list[str]  # one for each column, and empty where the header has none
    rows: int
    longest_row: int  # in bytes


class _Tally:
    """Counts rows of one sort, for a note that names the first."""

    def __init__(self) -> None:
        self.count = 0
        self.first = 0

    def add(self, number: int, count: int = 1) -> None:
        self.count += count
        self.first = self.first or number

    def note(self, template: str) -> list[str]:
        rows = f"{counted(self.count, 'row')} (first: row {self.first:,})"
        return [template.format(rows)] if self.count else []


def write_body(grid: Grid, target: Path) -> Body | None:
    """Writes each row of data as a line of JSON, after its number. None if the grid is empty."""
    rows = (row for row in grid.rows if "".join(row[1]).strip())
    head = list(itertools.islice(rows, HEAD_ROWS))
    if not head:
        return None
    _check_width(max(filled(cells)[-1] + 1 for _, cells in head))
    header = find_header(head)
    grid.notes.extend(header.notes)
    first_rows = head[header.body_start :]
    data = _without_ending(itertools.chain(first_rows, rows), first_rows, grid.notes)

    expected = len(header.labels or first_rows[0][1])
    width = min(expected, MAX_COLUMNS)
    blank, repeated, short, long, padded = (_Tally() for _ in range(5))
    previous = head[max(header.body_start - 1, 0)][0]
    count = longest = 0
    with target.open("wb") as file:
        for number, cells in data:
            if number > previous + 1:
                blank.add(previous + 1, number - previous - 1)
            previous = number
            if cells == header.labels and expected > 1:
                repeated.add(number)
                continue
            if len(cells) < expected:
                short.add(number)
            elif len(cells) > min(expected, MAX_COLUMNS):
                cells = cells[: filled(cells)[-1] + 1]
                width = max(width, len(cells))
                if len(cells) > expected:
                    long.add(number)
            stripped = list(map(str.strip, cells))
            if stripped != cells:
                padded.add(number)
            line = orjson.dumps([number, *stripped], option=orjson.OPT_APPEND_NEWLINE)
            longest = max(longest, file.write(line))
            count += 1
    _check_width(width)
    grid.notes += blank.note("Skipped as blank: {}. A second table below would be part of this.")
    grid.notes += repeated.note("Skipped as repeats of the header: {}.")
    grid.notes += short.note("Too few cells, so the last columns are NULL, in {}.")
    grid.notes += long.note("Too many cells, so values may be in the wrong columns, in {}.")
    grid.notes += padded.note("Spaces around values were removed in {}.")
    labels = [*header.labels, *[""] * width][:width]
    return Body(labels, count, longest)


def _check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise BadFile(f"It has over {MAX_COLUMNS:,} columns. Save it with fewer.")


def _without_ending(rows: Iterator[Row], first_rows: list[Row], notes: list[str]) -> Iterator[Row]:
    """Holds back the last rows, until it is known which of them are data."""
    held = deque(itertools.islice(rows, TAIL_ROWS))
    for row in rows:
        yield held.popleft()
        held.append(row)
    tail = list(held)
    if not tail:
        return
    end = _footnotes_start(tail, first_rows[0][1])
    if end < len(tail):
        text = shown((cell for _, cells in tail[end:] for cell in cells), 240)
        notes.append(f"Skipped {counted(len(tail) - end, 'row')} below the table: {text}.")
    number, last = tail[end - 1]
    above = [cells for each, cells in first_rows if each < number]
    if above and _is_total(last, above):
        notes.append(f"Skipped row {number:,}, which is a row of totals: {shown(last, 160)}.")
        end -= 1
    elif len(above) > 1 and _lacks_labels(last, above):
        notes.append(f"Kept row {number:,}, which has no label and may be totals: {shown(last)}.")
    yield from tail[:end]


def _footnotes_start(tail: list[Row], first_data: list[str]) -> int:
    """A last row with one cell can be data too, so it takes one more sign to be a footnote."""
    width = len(filled(first_data))
    start = len(tail)
    while start > 1 and _is_lone_text(tail[start - 1][1], width):
        start -= 1
    for index in range(start, len(tail)):
        number, cells = tail[index]
        number_above, cells_above = tail[index - 1]
        column = filled(cells)[0]
        is_marked = FOOTNOTE.match(cells[column].strip()) is not None
        is_apart = number > number_above + 1
        is_misplaced = kind_of(cell_at(first_data, column)) in ("year", "number", "date")
        if width == 1:
            is_footnote = is_marked and is_apart
        else:
            is_footnote = is_marked or is_apart or is_misplaced or _is_total(cells_above, [])
        if is_footnote:
            return index
    return len(tail)


def _is_lone_text(cells: list[str], width: int) -> bool:
    columns = filled(cells)
    first = cells[columns[0]].strip()
    if len(columns) == 1:
        return kind_of(first) == "text"
    return len(columns) < width and FOOTNOTE.match(first) is not None


def _is_total(cells: list[str], above: list[list[str]]) -> bool:
    """Its only text is a word like Total, which no row above has in that column."""
    kinds = [kind_of(cell) for cell in cells]
    if kinds.count("text") != 1 or "date" in kinds or not {"number", "year"} & set(kinds):
        return False
    column = kinds.index("text")
    label = cells[column].strip()
    if any(cell_at(row, column) == label for row in above):
        return False
    if re.fullmatch(rf"{TOTAL}\s*(?::|\(.*\))?", label):
        return True
    # "Total sales" could as well be a name, unless the row lacks what the others have.
    is_sparse = all(len(filled(row)) > len(filled(cells)) for row in above)
    return is_sparse and re.fullmatch(TOTAL_LABEL, label) is not None


def _lacks_labels(cells: list[str], above: list[list[str]]) -> bool:
    column = filled(above[0])[0]
    if cell_at(cells, column) or "text" in map(kind_of, cells):
        return False
    return all(cell_at(row, column) for row in above)
