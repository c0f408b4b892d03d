"""A literal where a call, a statement or a phrase takes a password, with no name beside it."""

import re
from collections.abc import Iterator

from ._literals import is_literal, is_unlike_a_word
from ._syntax import BREAK, QUOTE, Span, lowered, span_of, value_at

_GAP = rf"(?>\s|{BREAK}){{0,40}}+"
_ARGUMENT = (
    rf"""(?:{QUOTE}[^"'\n]{{0,200}}?{QUOTE}|[\w.$]{{1,60}}|\{{[^{{}}]{{0,200}}\}}){_GAP},{_GAP}"""
)

# These read lower case. The value follows, in quotes.
_BEFORE_A_LITERAL = [
    re.compile(rf"{lead_in}(?={QUOTE})")
    for lead_in in (
        r"identified (?:with \w+ )?by ",
        rf"auth ?= ?\({_ARGUMENT}",
        rf"auth(?:enticate)?\((?={QUOTE}){_ARGUMENT}",
        rf"\.login\({_GAP}{_ARGUMENT}",
        rf"credentials?\((?={QUOTE}){_ARGUMENT}",
        rf"getconnection\({_GAP}(?:{_ARGUMENT}){{2}}",
        rf"mysqli(?:_connect)?\({_GAP}(?:{_ARGUMENT}){{2}}",
        rf"new pdo\({_GAP}(?:{_ARGUMENT}){{2}}",
        rf"jwt\.(?:sign|verify|encode|decode)\({_GAP}{_ARGUMENT}",
        rf"createhmac\({_ARGUMENT}",
        r"convertto-securestring (?:-string )?",
    )
]
# As in "log in with admin / V".
_LOGIN = re.compile(r"(?:login|log in|sign in|creds|credentials)\b")
_USER_AND_SLASH = re.compile(r" / (?<=\w / )(?=\S)")
_LOGIN_REACH = 120
_STATEMENT = re.compile(r"\b(?:user|role|to)\s+\S+\s+\Z")


def unnamed_in(text: str) -> Iterator[Span]:
    lower = lowered(text)
    for lead_in in _BEFORE_A_LITERAL:
        for found in lead_in.finditer(lower):
            value = value_at(text, found.end())
            if value and is_literal(value) and _is_not_prose(found):
                yield span_of(value, text)
    for slash in _USER_AND_SLASH.finditer(lower):
        if _LOGIN.search(lower, max(0, slash.start() - _LOGIN_REACH), slash.start()):
            value = value_at(text, slash.end())
            if value and is_unlike_a_word(value.text) and is_literal(value):
                yield span_of(value, text)


def _is_not_prose(found: re.Match[str]) -> bool:
    """Many things are "identified by" a word in quotes. In SQL, it is a user."""
    before = found.string[max(0, found.start() - 120) : found.start()]
    return not found[0].startswith("identified") or bool(_STATEMENT.search(before))
