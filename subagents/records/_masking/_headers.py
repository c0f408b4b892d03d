"""Credentials in HTTP headers, as they stand in a log, a command or code."""

import re
from collections.abc import Iterator

from ._literals import is_literal, is_long_and_random, is_stand_in, is_unlike_a_word
from ._names import hint_of
from ._syntax import QUOTE, SPACE, Span, Value, lowered, pattern

_IS = rf"""[*`]{{0,2}}(?:{QUOTE}\]?)?{SPACE}(?:=>|[:=,])\*{{0,2}}{SPACE}(?:{QUOTE}|`)?"""
_SCHEME = r"basic|bearer|(?:api-?)?key|token|bot|ssws|negotiate|ntlm|[\w-]{1,40}-token"
_TOKEN = r"(?P<token>[\w.~+/=:-]++)(?P<called>[(\[])?"

# These read lower case. A pattern that opens with fixed letters is many times faster.
_AUTHORIZATION = re.compile(
    rf"authorization{_IS}(?:(?P<scheme>{_SCHEME}) |[a-z]{{2,15}} )?{_TOKEN}"
)
_BEARER = re.compile(rf"bearer (?![a-z_]{{1,20}}=){_TOKEN}")
_KEY_HEADERS = [
    re.compile(rf"(?P<name>{name}){_IS}{_TOKEN}")
    for name in (r"x-[\w-]{1,40}+", "private-token", r"ocp-apim-[\w-]{1,40}+")
]
_COOKIE_LISTS = [
    re.compile(rf"""{lead_in}(?P<all>[\w.-]{{1,60}}=[^\n"'\\]++)""")
    for lead_in in (f"cookie(?!,)(?:{_IS}| {QUOTE}?)", f" -b {QUOTE}")
]

_COOKIE = pattern(r"(?:;\ ?)?([\w.-]{1,60})(?:=([^;,()\s]*))?")
_SESSION = pattern(r"sess|sid|auth|token|jwt|login|remember|csrf|xsrf")


def in_headers(text: str) -> Iterator[Span]:
    lower = lowered(text)
    for found in _AUTHORIZATION.finditer(lower):
        token = _token_of(found, text)
        if is_long_and_random(token) or (found["scheme"] and _is_secret(token)):
            yield found.span("token")
    for found in _BEARER.finditer(lower):
        token = _token_of(found, text).rstrip(".:")
        if _is_secret(token):
            yield found.start("token"), found.start("token") + len(token)
    for header in _KEY_HEADERS:
        for found in header.finditer(lower):
            name = text[found.start() : found.end("name")]
            if hint_of(name) and _is_secret(_token_of(found, text)):
                yield found.span("token")
    for cookies in _COOKIE_LISTS:
        for found in cookies.finditer(lower):
            yield from _in_cookies(text, *found.span("all"))


def _token_of(found: re.Match[str], text: str) -> str:
    """In its own case. What is called or indexed is code, and no token."""
    return "" if found["called"] else text[found.start("token") : found.end("token")]


def _is_secret(token: str) -> bool:
    return is_unlike_a_word(token) and is_literal(Value(token, 0, quoted=False))


def _in_cookies(text: str, start: int, end: int) -> Iterator[Span]:
    while cookie := _COOKIE.match(text, start, end):
        name, value = cookie.groups("")
        start = cookie.end()
        if is_long_and_random(value) or (_SESSION.search(name) and not is_stand_in(value)):
            yield cookie.span(2)
