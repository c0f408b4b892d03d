"""Credentials in the places that are made for them."""

from collections.abc import Iterator
from itertools import chain

from ._commands import in_commands
from ._headers import in_headers
from ._syntax import Span
from ._urls import in_urls


def credentials_in(text: str) -> Iterator[Span]:
    return chain(in_urls(text), in_headers(text), in_commands(text))
