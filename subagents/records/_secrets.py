"""Finds secrets by their shape. Every pattern runs in time linear in the text."""

import re
from typing import TypeVar

from ._models import DelegationRecord
from ._text import map_text

MASK = "[masked]"

Maskable = TypeVar("Maskable", str, DelegationRecord)

# A word starts here. In JSON text, a line break before it is the letters \n.
_START = r"(?:(?<![A-Za-z0-9_-])|(?<=\\[nrt]))"
# A quote, as written in plain text, in JSON inside JSON, and in HTML.
_QUOTE = r"""(?:\\{0,3}["']|&quot;|&\#x27;|&\#39;)"""
_NAME = r"""(?:passw(?:or)?d|passphrase|pwd|secret|token
    |(?:api|access|account|secret|private)[_\ -]?key)"""

_KEYS = re.compile(
    rf"""
    -----BEGIN[A-Z\ ]{{0,30}}PRIVATE\ KEY[A-Z\ ]{{0,10}}-----
        .*?(?:-----END[A-Z\ ]{{1,50}}-----|\Z)
    | {_START}(?:
        (?:sk|xai|gsk|pplx|glpat|xox[a-z]|gh[pousr]|github_pat|pypi|GOCSPX)[-_][\w-]{{16,}}
        | (?:hf|npm|rk_live|rk_test)_[A-Za-z0-9]{{20,}}
        | (?:AKIA|ASIA)[A-Z0-9]{{16}}\b
        | AIza[\w-]{{30,}}
        | ya29\.[\w.-]{{16,}}
        | eyJ[\w-]{{8,}}+\.[\w-]{{8,}}+(?:\.[\w-]*)?
    )""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)

# In each of these, the first group is the label to keep and the rest is the secret.
_LABELLED = [
    re.compile(pattern, re.VERBOSE | re.IGNORECASE)
    for pattern in (
        r"""(://[^\s:/@"'<>]{0,200}+:) [^\s/"<>]{1,500} (?=@)""",
        rf"""(authorization{_QUOTE}?\ ?[:=]\ ?{_QUOTE}?(?:basic|bearer|key|token)\ )
            [\w.~+/=-]++""",
        # "The bearer of this letter" is prose: a token is long, or holds more than letters.
        r"""(bearer\ ) (?![a-z]{1,15}+(?![\w~+/=-]|\.\w)) [\w.~+/=-]{6,}+""",
        rf"""({_NAME}{_QUOTE}?\ ?[:=]\ ?({_QUOTE})) (?:(?!\2)(?:\\.|[^\n\\])){{1,2000}}+""",
        rf"""({_NAME}(?:\ =\ |=|:\ ?)|[?&](?:key|sig|signature)=)
            (?!{_QUOTE}) [^\s"'&;,<>\\]{{6,}}+""",
    )
]


def mask_secrets(record: Maskable, requester: object = None) -> Maskable:
    """Mask keys, tokens, passwords and private keys in a record, or in a string.

    It is a ready `redact` for `DelegationDisclosure`, and treats every requester alike.

        >>> mask_secrets("postgresql://app:hunter2@db/sales")
        'postgresql://app:[masked]@db/sales'
    """
    return map_text(record, _mask)


def _mask(text: str) -> str:
    text = _KEYS.sub(MASK, text)
    for pattern in _LABELLED:
        text = pattern.sub(rf"\1{MASK}", text)
    return text
