"""Looks into a zipped workbook for what its reader would miss, or would not survive."""

import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from ._types import BadFile
from ._wording import counted

MAX_UNPACKED_MB = 400
MAX_CELLS = 10_000_000

# Of a cell that is not empty. Formatting alone takes no memory.
CELL_ADDRESS = re.compile(rb'c r="([A-Z]{1,3})([0-9]{1,9})"[^>]*(?<!/)>')
# The reader gives both of these as empty cells, so they are counted in the XML.
ERROR_CELL = re.compile(rb' t="e"|value-type="error"')
FORMULA_WITHOUT_VALUE = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")


def inspect_archive(path: Path) -> list[str]:
    """Refuses what the reader would run out of memory on, since that ends the process."""
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            return []
    errors = formulas = 0
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_MB * 1024**2:
            raise BadFile(f"It unpacks to over {MAX_UNPACKED_MB} MB. Save it as CSV.")
        for name in archive.namelist():
            if not re.search(r"worksheets/[^/]+\.xml$|^content\.xml$", name):
                continue
            extent = _Extent()
            with archive.open(name) as part:
                for xml in _chunks(part):
                    extent.add(xml)
                    errors += len(ERROR_CELL.findall(xml))
                    formulas += len(FORMULA_WITHOUT_VALUE.findall(xml))
            check_size(extent.rows, extent.columns)
    notes = []
    if errors:
        notes.append(f"Read as NULL: {counted(errors, 'error cell')} in the workbook, like #N/A.")
    if formulas:
        notes.append(
            f"Read as NULL: {counted(formulas, 'formula')} in the workbook with no saved value. "
            "Opening and saving it in a spreadsheet computes them."
        )
    return notes


def _chunks(part: IO[bytes]) -> Iterator[bytes]:
    """Pieces of a sheet's XML that do not split a cell."""
    rest = b""
    for chunk in iter(lambda: part.read(1024**2), b""):
        whole_rows, end, unfinished = chunk.rpartition(b"row>")
        yield rest + whole_rows + end
        rest = unfinished
    yield rest


class _Extent:
    """The last row and column that hold a value. The reader allocates every cell up to there."""

    def __init__(self) -> None:
        self.rows = 0
        self.columns = 0

    def add(self, xml: bytes) -> None:
        addresses = CELL_ADDRESS.findall(xml)
        for letters in {letters for letters, _ in addresses}:
            self.columns = max(self.columns, _column_number(letters))
        for digits in {digits for _, digits in addresses}:
            self.rows = max(self.rows, int(digits))


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = number * 26 + letter - ord("A") + 1
    return number


def check_size(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise BadFile(
            f"A sheet spans {rows:,} rows and {columns:,} columns, which is over {MAX_CELLS:,} "
            "cells. Delete any stray cells far from the table, or save it as CSV."
        )


def repacked(path: Path) -> io.BytesIO:
    """The same parts in a new archive, since the reader refuses flaws that Excel lets pass."""
    copy = io.BytesIO()
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED) as new:
        for name in dict.fromkeys(old.namelist()):
            new.writestr(name, old.read(name), compresslevel=1)
    copy.seek(0)
    return copy
