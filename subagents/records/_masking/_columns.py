"""The cells under a secret's name, in a CSV file or a printed table."""

import re
from collections.abc import Iterator

from ._literals import is_literal, is_long_and_random, is_unlike_a_word
from ._names import Hint, hint_of
from ._scan import places_of
from ._syntax import BREAK, Span, Value, lowered

_DELIMITERS = "|,\t;"
_LINE = re.compile(rf"((?>[^\r\n\\]|\\(?![rn]))*+)(?:{BREAK}|\\?\r|\\r|\Z)")
_STEMS = ("passw", "secret", "token", "key")
_MAX_HEADING_CHARS = 500
_HEADINGS = re.compile(rf"""[\w\s"*#.()|,;-]{{1,{_MAX_HEADING_CHARS}}}""")
_PADDING = ' "`*'
# A line of .pgpass, which has no headings.
_PGPASS = re.compile(r":(?:[56]\d{3}|\*):[\w*-]{1,63}:[\w.@*-]{1,63}:([^\s\\\"]{6,200})")


def in_columns(text: str) -> Iterator[Span]:
    position = 0
    for place in places_of(_STEMS, lowered(text)):
        if place < position:
            continue
        lines = _LINE.finditer(text, _start_of_line(text, place))
        first = next(lines)
        position = first.end()
        if not _HEADINGS.fullmatch(first[1]):
            continue
        delimiter = max(_DELIMITERS, key=first[1].count)
        hints = _secret_columns(first[1].split(delimiter))
        for row in lines:
            if not hints or row[1].count(delimiter) != first[1].count(delimiter):
                break
            yield from _in_row(row[1].split(delimiter), row.start(), hints)
            position = row.end()
    for entry in _PGPASS.finditer(text):
        if is_unlike_a_word(entry[1]):
            yield entry.span(1)


def _start_of_line(text: str, position: int) -> int:
    """In a line that is too long for headings, some way back."""
    start = max(0, position - _MAX_HEADING_CHARS)
    for line_break in ("\n", "\r", "\\n", "\\r"):
        found = text.rfind(line_break, start, position)
        if found >= 0:
            start = found + len(line_break)
    return start


def _secret_columns(headings: list[str]) -> dict[int, Hint]:
    names = [heading.strip(_PADDING) for heading in headings]
    is_table = len(names) > 1 and all(
        name.count(" ") < 3 and "(" not in name[-1:] for name in names
    )
    if not is_table or headings[-1] == "" != headings[0]:  # Arguments end with a comma.
        return {}
    return {column: hint for column, hint in enumerate(map(hint_of, names)) if hint > Hint.FAINT}


def _in_row(cells: list[str], position: int, hints: dict[int, Hint]) -> Iterator[Span]:
    for column, cell in enumerate(cells):
        content = cell.strip(_PADDING)
        if column in hints and _is_secret(content, hints[column]):
            start = position + cell.index(content)
            yield start, start + len(content)
        position += len(cell) + 1


def _is_secret(content: str, hint: Hint) -> bool:
    looks_like_one = is_unlike_a_word if hint is Hint.STRONG else is_long_and_random
    return looks_like_one(content) and is_literal(Value(content, 0, quoted=False))
