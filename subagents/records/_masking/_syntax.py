"""How a value is written: in plain text, in JSON inside JSON, and in HTML."""

import re
from typing import NamedTuple

Span = tuple[int, int]

# A word starts here. It may follow a colour code, or the letters \n of JSON text.
START = r"(?:(?<![A-Za-z0-9_-])|(?<=\\[nrt])|(?<=\dm))"
QUOTE = r"""(?:\\{0,3}["']|&quot;|&\#x27;|&\#39;)"""
SPACE = r"(?>[\ \t\xa0]|\\t){0,40}+"
BREAK = r"(?:\r?\n|(?:\\r)?\\n)"

# More of a value than this is not looked at, until it is known to be a secret.
_JUDGED_CHARS = 200

_QUOTED = re.compile(
    rf"""[bru@]?(?:(?P<quote>\"\"\"|'''|{QUOTE}|`)|(?P<curly>[“‘]))
    (?P<text>(?(curly)[^”’\n]{{0,{_JUDGED_CHARS}}}+|(?>(?!(?P=quote))(?:\\.|[^\n\\]))*+))""",
    re.VERBOSE,
)
# Up to white space, a quote, a tag, or the next pair of a query or a connection string.
_BARE = re.compile(
    r"""(?>[^\s"'`<\\&;,\x1b] | \\(?![nrtu"'\\]) | <(?![/a-z])
    | [&;,](?![\w.-]{1,40}=|(?<=&)\#?\w{2,6};))++""",
    re.VERBOSE,
)
_CLOSING = ",;.:)]}>*|"


class Value(NamedTuple):
    text: str
    start: int
    quoted: bool

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def value_at(text: str, position: int) -> Value | None:
    """The value that starts here. Of a long one with no quotes, only its beginning."""
    quoted = _QUOTED.match(text, position)
    if quoted:
        return Value(quoted["text"], quoted.start("text"), quoted=True)
    bare = _BARE.match(text, position, position + _JUDGED_CHARS)
    if bare:
        return Value(bare[0].rstrip(_CLOSING), position, quoted=False)
    return None


def span_of(value: Value, text: str) -> Span:
    bare = None if value.quoted else _BARE.match(text, value.start)
    return value.start, value.start + len(bare[0].rstrip(_CLOSING)) if bare else value.end


def pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.VERBOSE | re.ASCII | re.IGNORECASE)


def lowered(text: str) -> str:
    """In lower case, and of the same length."""
    return text.encode("ascii", "replace").lower().decode()


def line_before(text: str, position: int) -> str:
    before = text[max(0, position - _JUDGED_CHARS) : position]
    return before.rpartition("\n")[2].rpartition("\\n")[2]
