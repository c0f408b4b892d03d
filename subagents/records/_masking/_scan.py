"""Finds the few places in a text that a rule need read. A pattern alone is ten times as slow."""

import string
from collections.abc import Iterable, Iterator

from ._syntax import Span

_IN_A_KEY = (string.ascii_letters + string.digits + "_.~+/=:*-").encode()
_AS_X_OR_SPACE = bytes(ord("x" if byte in _IN_A_KEY else " ") for byte in range(256))
_SHORTEST_KEY = b"x" * 16


def long_words(text: str) -> Iterator[Span]:
    """Every key is inside one of these, and prose has few."""
    outline = text.encode("ascii", "replace").translate(_AS_X_OR_SPACE) + b" "
    start = outline.find(_SHORTEST_KEY)
    while start >= 0:
        end = outline.find(b" ", start)
        yield start, end
        start = outline.find(_SHORTEST_KEY, end)


def places_of(words: Iterable[str], text: str) -> list[int]:
    places = []
    for word in words:
        place = text.find(word)
        while place >= 0:
            places.append(place)
            place = text.find(word, place + 1)
    return sorted(places)
