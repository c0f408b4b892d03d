"""Credentials in the options of a command."""

import re
from collections.abc import Iterator

from ._literals import is_literal, is_long_and_random, is_stand_in, is_unlike_a_word
from ._names import Hint, hint_of
from ._syntax import QUOTE, Span, Value, line_before, pattern, span_of, value_at

_OPTION = re.compile(r"-(?<![\w-]-)-?[A-Za-z]")
_LONG_OPTION = pattern(r"--([\w-]{1,40}+)(?:=|\ +(?!-))")
_ENDS_A_VALUE = pattern(r"""\ *(?:[\r\n\\`"&|>]|\Z)|\ +-""")
_USER_OPTION = pattern(rf"""(?:-u|--(?:proxy-)?user|--auth|-a)[\ =]?({QUOTE})?[^\s:"']{{0,100}}:""")
_TAKES_A_USER = pattern(r"\b(?:curl|https?)\b|^\s+$")
_NEXT_COMMAND = re.compile(r"&&|\|\|| \| |; ")
_PORTS = re.compile(r"[\d.]+(?::\d+)+(?:/\w+)?")  # as Docker's -p takes them
# These letters mean a password only to some programs. MySQL wants no space after its own.
_SHORT_OPTIONS = [
    (pattern(option), pattern(rf"(?:(?<![\w./-])|(?<=bin/)|(?<=\./))(?:{programs})(?:\.exe)?\ "))
    for option, programs in (
        (r"(?-i:-p)(?=\S)", r"mysql\w*|mariadb[\w-]*|7z[az]?"),
        (r"(?-i:-p)\ ?", r"sshpass(?=\ $)|login|mongo(?!db?\ )\w*"),
        (r"(?-i:-P)\ ?", r"sqlcmd|bcp|mosquitto_\w+|(?:un)?zip|ipmitool"),
        (r"-a\ ", r"redis-cli|valkey-cli"),
        (r"(?-i:-w)\ ", r"ldap\w+"),
        (r"-pass(?:in|out|word)?\ pass:", r"openssl"),
        (r"-(?:store|key)pass\ ", r"keytool|jarsigner"),
    )
]


def in_commands(text: str) -> Iterator[Span]:
    position = 0
    while option := _OPTION.search(text, position):
        position = option.end()
        value = _option_value(text, option.start())
        if value:
            start, position = span_of(value, text)
            yield start, position


def _option_value(text: str, position: int) -> Value | None:
    user = _USER_OPTION.match(text, position)
    if user and _TAKES_A_USER.search(line_before(text, position)):
        password = value_at(text, user.end())
        return password if password and not is_stand_in(password.text) else None
    named = _LONG_OPTION.match(text, position)
    if named:
        value = value_at(text, named.end())
        return value if value and _suits(value, named) else None
    for option, programs in _SHORT_OPTIONS:
        found = option.match(text, position)
        if found and programs.search(_NEXT_COMMAND.split(line_before(text, position))[-1]):
            value = value_at(text, found.end())
            return value if value and _is_given(value.text) else None
    return None


def _is_given(text: str) -> bool:
    return not (text.startswith("-") or is_stand_in(text) or _PORTS.fullmatch(text))


def _suits(value: Value, option: re.Match[str]) -> bool:
    hint = hint_of(option[1])
    if hint is Hint.NONE or not is_literal(value):
        return False
    if hint is Hint.FAINT:
        return is_long_and_random(value.text)
    if is_unlike_a_word(value.text):
        return True
    # In a usage message an option is followed by a word in capitals, and in prose by more words.
    is_usage = value.text.isupper() or value.text.startswith(("option", "argument"))
    if hint is not Hint.STRONG or is_usage:
        return False
    is_joined = value.quoted or option[0].endswith("=")
    return is_joined or (
        len(value.text) > 5 and bool(_ENDS_A_VALUE.match(option.string, value.end))
    )
