"""Puts a mark in the place of each secret."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TypeVar

from .._models import DelegationRecord
from .._text import map_text
from ._columns import in_columns
from ._credentials import credentials_in
from ._given import given_in, given_secrets
from ._keys import keys_in
from ._named import named_in
from ._nearby import nearby_in
from ._syntax import Span
from ._unnamed import unnamed_in

MASK = "[masked]"

Maskable = TypeVar("Maskable", str, DelegationRecord)


def mask_secrets(record: Maskable, requester: object = None) -> Maskable:
    """Mask keys, tokens, passwords and private keys in a record, or in a string.

    It is a ready `redact` for `DelegationDisclosure`, and treats every requester alike.

    Args:
        record: A record or a string. A masked copy is returned.
        requester: Not used.

    Example:
        >>> mask_secrets("postgresql://app:hunter2@db/sales")
        'postgresql://app:[masked]@db/sales'
    """
    given = given_secrets()

    def mask(text: str) -> str:
        return _masked(text, chain(_certain(text, given), _likely(text)))

    return map_text(record, mask)


def mask_certain(text: str) -> str:
    """For a model at work, which a wrong guess would mislead."""
    return _masked(text, _certain(text, given_secrets()))


def mask_given(text: str) -> str:
    """Only this process's own secrets, of which no agent has any need."""
    return _masked(text, given_in(text, given_secrets()))


def _certain(text: str, given: Iterable[str]) -> Iterator[Span]:
    return chain(keys_in(text), credentials_in(text), given_in(text, given))


def _likely(text: str) -> Iterator[Span]:
    return chain(named_in(text), unnamed_in(text), in_columns(text), nearby_in(text))


def _masked(text: str, spans: Iterable[Span]) -> str:
    pieces: list[str] = []
    position = 0
    for start, end in sorted(spans):
        if start >= position:
            pieces += (text[position:start], MASK)
        position = max(position, end)
    return "".join([*pieces, text[position:]]) if pieces else text
