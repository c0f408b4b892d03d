"""Reads a CSV file as a grid, a line at a time."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

import chardet

from ..._decoding import ENCODINGS, PADDING
from ._grid import MAX_CELL_CHARS, Grid, Row
from ._types import BadFile

SAMPLE_BYTES = 256 * 1024
SAMPLE_LINES = 500
MAX_LINE_CHARS = 1024**2
DELIMITERS = "\t;|,"  # The earlier wins a tie, since commas are also common inside values.
NO_DELIMITER = "\x1f"
NOT_TEXT = "It is not text, or holds a NUL character. Save it as CSV, .xlsx or Parquet."


def csv_grid(path: Path) -> Grid:
    grid = Grid(iter(()))
    grid.rows = _rows(path, grid)
    return grid


def _rows(path: Path, grid: Grid) -> Iterator[Row]:
    encoding, notes = _encoding_of(path), grid.notes
    if not encoding.lower().startswith("utf"):
        notes.append(f"The text is not UTF-8, and was read as {encoding}.")
    with path.open(encoding=encoding, errors="replace", newline="") as file:
        lines = itertools.chain.from_iterable(_line_batches(file, notes))
        sample = list(itertools.islice(lines, SAMPLE_LINES))
        if not sample:
            return
        sample[0] = sample[0].lstrip("\ufeff")
        if re.match(r"\s*<(!doctype|html|\?xml|table)", sample[0], re.IGNORECASE):
            raise BadFile("It is a web page or XML. Open it in a spreadsheet, and save it as CSV.")
        stated = re.match(r'"?sep=([^"\r\n])"?\W*$', sample[0], re.IGNORECASE)
        if stated:
            del sample[0]
        delimiter = stated[1] if stated else _delimiter_of(sample)
        grid.is_comma_separated = delimiter == ","
        reader = csv.reader(itertools.chain(sample, lines), **_dialect_of(sample, delimiter))
        number = 1 if stated else 0
        try:
            for cells in reader:
                number += 1
                yield number, cells
        except csv.Error:
            raise BadFile(
                f"Row {number + 1:,} has a stray or unclosed quote, or a cell of over "
                f"{MAX_CELL_CHARS:,} characters. Correct that row."
            ) from None


def _encoding_of(path: Path) -> str:
    """Goes by the first part that is not plain ASCII, which may lie deep in the file."""
    with path.open("rb") as file:
        for chunk in iter(lambda: file.read(SAMPLE_BYTES), b""):
            content = chunk.rstrip(PADDING.encode())
            if content.isascii() and b"\0" not in content:
                continue
            sample = chunk + file.read(SAMPLE_BYTES)
            encoding = chardet.detect(
                sample,
                max_bytes=len(sample.rstrip(PADDING.encode())),
                include_encodings=ENCODINGS,
                no_match_encoding="utf-8",
            )["encoding"]
            if encoding is None:
                raise BadFile(NOT_TEXT)
            return encoding
    return "utf-8"


def _line_batches(file: TextIO, notes: list[str]) -> Iterator[list[str]]:
    """Whole lines, many at a time, since checking each one alone is slow."""
    damage = "Some characters could not be read, and show as \ufffd."
    for text in iter(lambda: file.read(MAX_LINE_CHARS), ""):
        rest_of_line = file.readline(MAX_LINE_CHARS)
        if len(rest_of_line) == MAX_LINE_CHARS:
            raise BadFile(f"A line has over {MAX_LINE_CHARS:,} characters. Is it a table?")
        text = (text + rest_of_line).rstrip(PADDING)
        if "\0" in text:
            raise BadFile(NOT_TEXT)
        if "\ufffd" in text and damage not in notes:
            notes.append(damage)
        yield io.StringIO(text, newline="").readlines()


def _delimiter_of(sample: list[str]) -> str:
    """The one that gives most rows the same width. DuckDB's sniffer is misled by titles."""
    if _is_one_column_of_numbers(sample):
        return NO_DELIMITER
    scores = {delimiter: _regularity(sample, delimiter) for delimiter in DELIMITERS}
    best = max(scores, key=lambda delimiter: scores[delimiter])
    return best if scores[best] else NO_DELIMITER


def _is_one_column_of_numbers(sample: list[str]) -> bool:
    """Their commas are not delimiters, since the header has none."""
    lines = [line.strip() for line in sample if line.strip()]
    if not lines or any(delimiter in lines[0] for delimiter in DELIMITERS):
        return False
    return all(re.fullmatch(r"-?[\d.]+(,\d+)?", line) for line in lines[1:])


def _regularity(sample: list[str], delimiter: str) -> int:
    """How many rows have the commonest width. 0 if the delimiter seems to be part of the text."""
    rows = _until_error(csv.reader(sample, delimiter=delimiter, skipinitialspace=True))
    widths = [len(row) for row in rows if row]
    split = Counter(width for width in widths if width > 1)
    if not split:
        return 0
    width, count = split.most_common(1)[0]
    if widths[0] == width:
        return count
    below_titles = widths[widths.index(width) :]
    is_table = count > 1 and below_titles.count(1) < len(below_titles) * 0.6
    return count if is_table else 0


def _dialect_of(sample: list[str], delimiter: str) -> dict[str, Any]:
    """Strict, since otherwise one unclosed quote would swallow the rows after it."""
    has_spaces = any(f'{delimiter} "' in line for line in sample)
    usual = {"delimiter": delimiter, "strict": True, "skipinitialspace": has_spaces}
    dialects = [usual]
    if any('\\"' in line for line in sample):
        dialects.append(usual | {"escapechar": "\\"})
    if delimiter in ("\t", NO_DELIMITER):
        dialects.append(usual | {"quoting": csv.QUOTE_NONE})
    return next((dialect for dialect in dialects if _parses(sample, dialect)), usual)


def _parses(sample: list[str], dialect: dict[str, Any]) -> bool:
    reader = csv.reader(sample, **dialect)
    try:
        list(reader)
    except csv.Error:
        return reader.line_num == SAMPLE_LINES  # The sample ended inside a cell.
    return True


def _until_error(rows: Iterable[list[str]]) -> Iterator[list[str]]:
    try:
        yield from rows
    except csv.Error:
        return
