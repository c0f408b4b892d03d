"""The secrets that this process was given. They need no shape, since their value is known."""

import functools
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextvars import ContextVar
from urllib.parse import quote, unquote

from ._credentials import credentials_in
from ._literals import is_literal
from ._named import named_in
from ._names import Hint, hint_of
from ._syntax import Span, Value

MIN_CHARS = 8
MIN_WORD_CHARS = 12  # A password such as "postgres" would mask that word everywhere.

_noted: frozenset[str] = frozenset()

# Those of one user's work. For the whole process, there would be too many to look for.
own_secrets: ContextVar[Iterable[str]] = ContextVar("own_secrets", default=())


def note_secret(name: str, value: object) -> None:
    """Know a setting that did not come from the environment, in case it holds a secret."""
    global _noted
    if isinstance(value, str):
        forms = _secrets_in(name, value)
        if not forms <= _noted:
            _noted |= forms


def given_secrets() -> frozenset[str]:
    own = _forms_of(tuple(own_secrets.get()))
    return _in_environment(tuple(os.environ.items())) | _noted | own


def given_in(text: str, secrets: Iterable[str]) -> Iterator[Span]:
    for secret in secrets:
        position = text.find(secret)
        while position >= 0:
            yield position, position + len(secret)
            position = text.find(secret, position + len(secret))


@functools.lru_cache(maxsize=1)
def _in_environment(variables: tuple[tuple[str, str], ...]) -> frozenset[str]:
    return frozenset(secret for name, value in variables for secret in _secrets_in(name, value))


@functools.lru_cache(maxsize=1024)
def _secrets_in(name: str, value: str) -> frozenset[str]:
    """The value, or the secrets in a URL or JSON that it holds, in each form that they may take."""
    setting = f"{name}: {value}" if name.lower() == "authorization" else value
    inner = (*credentials_in(setting), *named_in(setting))
    found = {setting[start:end] for start, end in inner}
    found |= {unquote(secret) for secret in found}
    if _is_secret(name, value):
        found.add(value.strip())
    return _forms_of([secret for secret in found if _is_distinctive(secret)])


def _forms_of(secrets: Sequence[str]) -> frozenset[str]:
    escaped = (json.dumps(secret)[1:-1] for secret in secrets)
    in_urls = (quote(secret, safe="", errors="replace") for secret in secrets)
    return frozenset({*secrets, *escaped, *in_urls})


def _is_secret(name: str, value: str) -> bool:
    if name in ("PWD", "OLDPWD") or not is_literal(Value(value, 0, quoted=True)):
        return False
    hint = hint_of(name)
    return hint > Hint.FAINT or (hint is Hint.FAINT and bool(re.fullmatch(r"[\w+/=-]{16,}", value)))


def _is_distinctive(secret: str) -> bool:
    is_words = re.fullmatch(r"[A-Za-z_ -]+|\d+", secret)
    return len(secret) >= (MIN_WORD_CHARS if is_words else MIN_CHARS)
