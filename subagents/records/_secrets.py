"""Finds secrets by their shape, in time linear in the text."""

import re
from collections.abc import Iterator
from typing import TypeVar

from ._models import DelegationRecord
from ._text import map_text

MASK = "[masked]"

Maskable = TypeVar("Maskable", str, DelegationRecord)

# A word starts here. It may follow a colour code, or the letters \n of JSON text.
_START = r"(?:(?<![A-Za-z0-9_-])|(?<=\\[nrt])|(?<=\dm))"
# A quote, as written in plain text, in JSON inside JSON, and in HTML.
_QUOTE = r"""(?:\\{0,3}["']|&quot;|&\#x27;|&\#39;)"""
_SPACE = r"(?:[\ \t]|\\t){0,40}+"
# Between a name and its value, in config files, code and Markdown.
_IS = rf"[*`]{{0,2}}{_QUOTE}?{_SPACE}(?::=|=>(?=\ ?[\"'])|[:=](?!>))\*{{0,2}}{_SPACE}"
_NAME = r"""(?:passw(?:or)?d|passphrase|pwd|secret(?:_key_base)?|token
    |(?:api|access|account|secret|private)[_\ -]?key)"""
_NAMES = "passw passphrase pwd secret token api access account private"
_BREAK = r"(?:\s|\\{1,2}[nr])"

# Each pattern is tried only where one of its lower-case openings occurs, which is many times
# faster than scanning with it. Its group `s` is the secret.
_RULES = [
    (openings.split(), re.compile(pattern, re.VERBOSE | re.ASCII))
    for openings, pattern in (
        (
            "-----begin",
            # Up to the end line; or, in a key that was cut off, as far as the base64 goes.
            rf"""(?P<s>-----BEGIN[A-Z\ ]{{0,30}}PRIVATE\ KEY[A-Z\ ]{{0,10}}-----
                (?:(?:[^-]++|-(?!----))*+-----END[A-Z\ ]{{1,50}}-----
                | (?:(?s:.{{1,100}}?)[A-Za-z0-9+/=]{{32,}}+)++(?:{_BREAK}++[A-Za-z0-9+/=]++)?))""",
        ),
        (
            "sk- sk_ xai- gsk_ pplx- glpat- xox gh pypi- github_pat gocspx-",
            rf"""{_START}(?P<s>(?:sk|xai|gsk|pplx|glpat|xox[a-z]|gh[pousr]|github_pat|pypi|GOCSPX)
                [-_][\w-]{{16,}})""",
        ),
        (
            "hf_ npm_ rk_ akia asia aiza ya29. eyj",
            rf"""{_START}(?P<s>(?:hf|npm|rk_live|rk_test)_[A-Za-z0-9]{{20,}}
                | (?:AKIA|ASIA)[A-Z0-9]{{16}}\b | AIza[\w-]{{30,}} | ya29\.[\w.-]{{16,}}
                | eyJ[\w-]{{8,2000}}+\.[\w-]{{8,}}+(?:\.[\w-]*)?)""",
        ),
        # A port or a drive, followed by a path, is not a password.
        ("://", r"""://[^\s:/@"'<>\[]{0,200}+:(?!\d{0,5}/)(?P<s>[^\s"<>]{1,500})@"""),
        (
            "authorization",
            rf"""(?i:authorization)(?:{_IS}|{_QUOTE},\ ?){_QUOTE}?
                (?:(?i:basic|bearer|(?:api-?)?key|token)\ |(?=[\w.~+/=-]{{16}}))
                (?P<s>[\w.~+/=-]++)""",
        ),
        # "The bearer of this letter" is prose: a token is long, or holds more than letters.
        (
            "bearer",
            r"(?i:bearer\ (?![a-z]{1,15}+(?![\w~+/=-]|\.\w)))(?P<s>[\w.~+/=-]{6,}+)",
        ),
        (_NAMES, rf"(?i:{_NAME}){_IS}b?(?P<q>{_QUOTE})(?P<s>(?:(?!(?P=q))(?:\\.|[^\n\\]))++)"),
        (
            f"{_NAMES} ?key= &key= ?sig &sig",
            # "The secret: practise daily" is prose.
            rf"""(?!(?i:secret|token)\*{{0,2}}:\*{{0,2}}\ [a-z]{{1,20}}[,.]?\ )
                (?i:{_NAME}{_IS}|[?&](?:key|sig|signature)=)(?!b?{_QUOTE})`?
                (?P<s>(?:[^\s"'`&;,<>\\}}]|&(?!\w{{1,40}}[=;])){{6,}}+)""",
        ),
    )
]
_PATTERNS_AT = {
    opening: [pattern for others, pattern in _RULES if opening in others]
    for openings, _ in _RULES
    for opening in openings
}


def mask_secrets(record: Maskable, requester: object = None) -> Maskable:
    """Mask keys, tokens, passwords and private keys in a record, or in a string.

    It is a ready `redact` for `DelegationDisclosure`, and treats every requester alike.

        >>> mask_secrets("postgresql://app:hunter2@db/sales")
        'postgresql://app:[masked]@db/sales'
    """
    return map_text(record, _mask)


def _mask(text: str) -> str:
    pieces: list[str] = []
    position = 0
    for start, end in sorted(_secrets(text)):
        if start >= position:
            pieces += (text[position:start], MASK)
        position = max(position, end)
    return "".join([*pieces, text[position:]]) if pieces else text


def _secrets(text: str) -> Iterator[tuple[int, int]]:
    lower = text.encode("ascii", "replace").lower().decode()  # of the same length
    for opening in filter(lower.__contains__, _PATTERNS_AT):
        for pattern in _PATTERNS_AT[opening]:
            position = 0
            while (position := lower.find(opening, position)) >= 0:
                if found := pattern.match(text, position):
                    yield found.span("s")
                position = found.end() if found else position + 1
