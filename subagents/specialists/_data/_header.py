"""Finds the header among a grid's first rows, and names the columns."""

import itertools
from collections import Counter
from typing import NamedTuple

from ._grid import Row
from ._spellings import kind_of
from ._wording import counted, listed, shortened, shown

MAX_TITLE_ROWS = 40
COMPARED_ROWS = 10
MAX_NAME_CHARS = 200
MAX_UNIT_CHARS = 12


class Header(NamedTuple):
    labels: list[str]  # empty if there is no header
    body_start: int  # an index into the rows that were searched
    notes: list[str]


def find_header(rows: list[Row]) -> Header:
    """`rows` are a grid's first, without the blank ones."""
    start = _first_wide_row(rows)
    end = start + 1
    labels = rows[start][1]
    notes = []
    if _is_data(rows, start):
        if start > 0 and _is_cut_short(rows, start - 1):
            start, end = start - 1, start
            labels = rows[start][1]
        else:
            end, labels = start, []
            notes.append(f"Row {rows[start][0]} looks like data, so there seems to be no header.")
    elif start > 0 and _is_two_row_header(rows, start - 1):
        start -= 1
    elif _is_two_row_header(rows, start):
        end += 1
    if end - start == 2:
        labels = _joined(rows[start][1], rows[start + 1][1])
        notes.append(f"Rows {rows[start][0]} and {rows[start + 1][0]} were joined as the header.")
    if labels and _lacks_first_name(labels, rows[end:]):
        labels = ["", *labels]
        notes.append("The header is one name short, so the first column was taken for row names.")
    if labels and _is_units_row(rows, end):
        number, cells = rows[end]
        units = [f"{cell_at(labels, column)}: {cells[column]}" for column in filled(cells)]
        notes.append(f"Skipped row {number}, which seems to give units: {shown(units, 240)}.")
        end += 1
    if start:
        titles = shown((cell for _, cells in rows[:start] for cell in cells), 240)
        notes.insert(0, f"Skipped {counted(start, 'row')} above the table: {titles}.")
    return Header(labels, end, notes)


def filled(cells: list[str]) -> list[int]:
    return [index for index, cell in enumerate(cells) if cell.strip()]


def cell_at(cells: list[str], index: int) -> str:
    return cells[index].strip() if index < len(cells) else ""


def _first_wide_row(rows: list[Row]) -> int:
    used = [filled(cells) for _, cells in rows]
    widths = Counter(len(columns) for columns in used)
    # One stray wide row should not make titles of all the rest.
    width = max((width for width, count in widths.items() if count > 1), default=0)
    if width < 2:
        width = max(widths)
    for index, columns in enumerate(used[:MAX_TITLE_ROWS]):
        if _is_preamble(rows, used, index, width):
            continue
        lacks_only_the_corner = len(columns) == width - 1 and columns[0] > min(map(min, used))
        if len(columns) > width / 2 or lacks_only_the_corner:
            return index
    return 0


def _is_preamble(rows: list[Row], used: list[list[int]], index: int, width: int) -> bool:
    """A comment, or a line such as `Period: | 2024` that is set apart from a wider table."""
    if index + 1 == len(rows):
        return False
    label = rows[index][1][used[index][0]].strip()
    is_narrow = len(used[index]) < width
    if is_narrow and (label.startswith("# ") or label.endswith(":")):
        return True
    for below in range(index + 1, min(len(rows), MAX_TITLE_ROWS)):
        if _has_gap_above(rows, below):
            is_wider_below = len(used[below]) > max(map(len, used[index:below]))
            return is_wider_below and _is_all_labels(rows[below][1], width)
    return False


def _is_all_labels(cells: list[str], width: int) -> bool:
    kinds = {kind_of(cell) for cell in cells}
    return "number" not in kinds and len(filled(cells)) > width / 2


def _has_gap_above(rows: list[Row], index: int) -> bool:
    return rows[index][0] > rows[index - 1][0] + 1


def _is_cut_short(rows: list[Row], index: int) -> bool:
    """Whether a narrow row right above the data is a header that leaves columns unnamed."""
    return not _has_gap_above(rows, index + 1) and len(rows[index][1]) == len(rows[index + 1][1])


def _kinds_below(rows: list[Row], index: int) -> dict[int, set[str]]:
    """For each column that holds only numbers or dates."""
    below = [cells for _, cells in rows[index + 1 : index + 1 + COMPARED_ROWS]]
    kinds = {}
    for column in range(len(rows[index][1])):
        found = {kind_of(cell_at(cells, column)) for cells in below} - {"empty"}
        if found and "text" not in found:
            kinds[column] = found
    return kinds


def _is_data(rows: list[Row], index: int) -> bool:
    """Whether it has numbers and dates just where the rows below it do."""
    cells = rows[index][1]
    kinds = _kinds_below(rows, index)
    compared = [column for column in kinds if kind_of(cells[column]) != "empty"]
    if not compared or _is_sequence([cells[column].strip() for column in compared]):
        return False
    return all(kind_of(cells[column]) in kinds[column] for column in compared)


def _is_sequence(cells: list[str]) -> bool:
    """Years or months, such as 2023, 2024 or 1, 2, 3, head columns of numbers."""
    if not all(cell.isdecimal() and len(cell) <= 4 for cell in cells):
        return False
    if all(kind_of(cell) == "year" for cell in cells):
        return len(cells) > 1
    steps = {int(right) - int(left) for left, right in itertools.pairwise(cells)}
    return len(cells) > 2 and steps == {1}


def _is_two_row_header(rows: list[Row], index: int) -> bool:
    """Whether this row names groups of the columns that the next row names."""
    if index + 2 >= len(rows) or _has_gap_above(rows, index + 1):
        return False
    upper, lower = rows[index][1], rows[index + 1][1]
    if not _kinds_below(rows, index + 1) or _is_data(rows, index + 1):
        return False
    if "number" in map(kind_of, lower) or len(filled(lower)) < 2:
        return False
    if len(filled(upper)) == 1 and filled(upper)[0] <= filled(lower)[0]:
        return False  # a title
    spans = _spans(upper, len(lower))
    is_group = [len(columns) > 1 for _, columns in spans]
    stands_alone = [cell_at(lower, columns[0]) in ("", label) for label, columns in spans]
    return any(is_group) and all(map(max, is_group, stands_alone))


def _lacks_first_name(labels: list[str], body: list[Row]) -> bool:
    """As R writes a table: each row has one more cell, and starts with a name of its own."""
    row_names = {cells[0] for _, cells in body}
    is_one_longer = all(len(cells) == len(labels) + 1 and cells[-1] for _, cells in body)
    return is_one_longer and len(labels) > 1 and len(row_names) == len(body) > 2


def _is_units_row(rows: list[Row], index: int) -> bool:
    """Whether it has only short words, such as kg, and only above numbers and dates."""
    if index + 2 >= len(rows):
        return False
    cells = rows[index][1]
    kinds = {kind_of(cell) for cell in cells}
    is_short = all(len(cell.strip()) <= MAX_UNIT_CHARS for cell in cells)
    if kinds - {"empty"} != {"text"} or not is_short or len(cells) < 2:
        return False
    return set(filled(cells)) <= _kinds_below(rows, index).keys()


def _spans(upper: list[str], width: int) -> list[tuple[str, list[int]]]:
    """Each label, with the columns from its own up to the next label's."""
    spans: list[tuple[str, list[int]]] = []
    for column in range(max(width, len(upper))):
        label = cell_at(upper, column)
        if spans and label in ("", spans[-1][0]):
            spans[-1][1].append(column)
        elif label:
            spans.append((label, [column]))
    return spans


def _joined(upper: list[str], lower: list[str]) -> list[str]:
    labels = [cell_at(lower, column) for column in range(max(len(upper), len(lower)))]
    for group, columns in _spans(upper, len(lower)):
        for column in columns:
            if labels[column] in ("", group):
                labels[column] = cell_at(upper, column) or labels[column]
            else:
                labels[column] = f"{group} {labels[column]}"
    return labels


def column_names(labels: dict[int, str], notes: list[str]) -> dict[int, str]:
    """A distinct name for each column, by its index. SQL takes no notice of case."""
    wanted = {i: shortened(" ".join(label.split()), MAX_NAME_CHARS) for i, label in labels.items()}
    reserved = {name.lower() for name in wanted.values()}
    names: dict[int, str] = {}
    taken: set[str] = set()
    for position, (index, label) in enumerate(wanted.items(), 1):
        name = label
        if not label or label.lower() in taken:
            name = unused_name(label or f"column_{position}", taken | reserved)
        names[index] = name
        taken.add(name.lower())
    invented = [name for index, name in names.items() if name != wanted[index]]
    if invented:
        notes.append(f"Named here, as their names were empty or repeated: {listed(invented)}.")
    return names


def unused_name(name: str, taken: set[str]) -> str:
    numbered = (f"{name}_{number}" for number in itertools.count(2))
    return next(each for each in itertools.chain([name], numbered) if each.lower() not in taken)
