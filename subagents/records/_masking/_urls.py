"""Credentials in a URL: before its host, in a webhook's path, and in its query."""

import re
from collections.abc import Iterator

from ._literals import is_long_and_random, is_stand_in
from ._names import Hint, hint_of
from ._syntax import Span, pattern

_MAX_URL_CHARS = 8_000

# A port or a drive, followed by a path or by the next field, is not a password.
_URL_PASSWORD = pattern(
    r"""://[^\s:/@"'<>\[,;|]{0,200}+:(?!\d{0,5}/|\d{1,5}[,;|'])([^\s"<>]{1,500})@(?=[\w\[{$%])"""
)
_LEAVES_THE_STRING = re.compile(r"\A['`]|'[,:+)]|[,:+(]'")
_URL_USER = pattern(r"://([\w.~%-]{16,500}+)(?::[\w-]{0,20})?@")
_URL_REST = pattern(r"""://[^\s"'<>\\]++""")
_REQUEST_LINE = re.compile(r"(?:GET|POST|PUT|PATCH|DELETE|HEAD) (/[^\s\"'<>\\]++)")
_PARAMETER = pattern(r"[?&;\#]([\w.-]{1,40})=([^&\#\s)\]]+)")
_WEBHOOK = pattern(
    r"""(?://hooks\.[\w.-]{1,100}+|discord(?:app)?\.com/api(?:/v\d+)?/webhooks
    |office\.com/webhook\w*|/(?:web)?hooks?|/with/key)/(?:[\w@/-]{0,200}/)?([\w-]{16,})"""
)
_SIGNS_A_URL = {"sig", "signature", "x-amz-signature", "x-goog-signature", "appid", "code"}


def in_urls(text: str) -> Iterator[Span]:
    position = text.find("://")
    while position >= 0:
        following = text.find("://", position + 3)
        if "@" in text[position : position + 700]:
            yield from _before_host(text, position)
        end = min(position + _MAX_URL_CHARS, len(text) if following < 0 else following)
        rest = _URL_REST.match(text, position, end)
        if rest:
            yield from _in_path(text, *rest.span())
        position = following
    for request in _REQUEST_LINE.finditer(text):
        yield from _in_path(text, *request.span(1))


def _before_host(text: str, position: int) -> Iterator[Span]:
    password = _URL_PASSWORD.match(text, position)
    if password and _is_a_password(password[1]):
        yield password.span(1)
    user = _URL_USER.match(text, position)
    if user and is_long_and_random(user[1]):
        yield user.span(1)


def _is_a_password(text: str) -> bool:
    return not (
        is_stand_in(text) or text.lower() in ("pass", "pwd") or _LEAVES_THE_STRING.search(text)
    )


def _in_path(text: str, start: int, end: int) -> Iterator[Span]:
    webhook = _WEBHOOK.search(text, start, end)
    if webhook and is_long_and_random(webhook[1]):
        yield webhook.span(1)
    for parameter in _PARAMETER.finditer(text, start, end):
        name, value = parameter.groups()
        hint = Hint.FAINT if name.lower() in _SIGNS_A_URL else hint_of(name)
        if (hint is Hint.STRONG and not is_stand_in(value)) or (
            hint and is_long_and_random(value, 12)
        ):
            yield parameter.span(2)
