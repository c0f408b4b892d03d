"""Cells as text: what a CSV file and a sheet have in common, before anything is made of them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

MAX_COLUMNS = 1000
MAX_CELL_CHARS = 131_072  # the limit of Python's csv module

Row = tuple[int, list[str]]  # its number in the file, and its cells


@dataclass
class Grid:
    rows: Iterator[Row]
    sheet: str | None = None  # None for a CSV file
    notes: list[str] = field(default_factory=list)
    is_comma_separated: bool = False  # known once its rows have been read
    # Where a sheet stored a fraction as a number, so that its point is surely a decimal point.
    columns_with_fractions: set[int] = field(default_factory=set)
