"""The cells under a secret's name, in a CSV file or a printed table."""

import re
from collections.abc import Iterator

from ._literals import is_literal, is_long_and_random, is_unlike_a_word
from ._names import Hint, hint_of
from ._syntax import BREAK, Span, Value, lowered

_DELIMITERS = "|,\t;"
_LINE = re.compile(rf"((?:[^\r\n\\]|\\(?![rn]))*+)(?:{BREAK}|\\?\r|\\r|\Z)")
_STEM = re.compile("passw|secret|token|key")
_HEADINGS = re.compile(r"""[\w\s"*#.()|,;-]{1,500}""")
_PADDING = ' "`*'
# A line of .pgpass, which has no headings.
_PGPASS = re.compile(r":(?:[56]\d{3}|\*):[\w*-]{1,63}:[\w.@*-]{1,63}:([^\s\\\"]{6,200})")


def in_columns(text: str) -> Iterator[Span]:
    delimiter, width = "", 0
    hints: dict[int, Hint] = {}
    for found in _LINE.finditer(text):
        line = found[1]
        if hints and line.count(delimiter) + 1 == width:
            yield from _in_row(line.split(delimiter), found.start(), hints)
        elif _HEADINGS.fullmatch(line) and _STEM.search(lowered(line)):
            delimiter = max(_DELIMITERS, key=line.count)
            width = line.count(delimiter) + 1
            hints = _secret_columns(line.split(delimiter))
        else:
            hints = {}
    for entry in _PGPASS.finditer(text):
        if is_unlike_a_word(entry[1]):
            yield entry.span(1)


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
