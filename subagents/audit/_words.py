"""What a word is, to the index and to a query alike, whatever the database or its locale."""

import hashlib
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

import orjson

MAX_WORD_CHARS = 64  # The rest of a longer one is checked only in the text.
MIN_START_CHARS = 3  # A shorter word must be whole.
MAX_INDEXED_BYTES = 800_000  # PostgreSQL takes a megabyte.
OVERFLOW = "0overflow0"  # An item with too many words has this one, and is read for every query.

# So that no single call keeps the event loop's thread waiting.
_PIECE_CHARS = 10_000

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul. These are indexed in pairs of characters.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U0003ffff"
)
_LETTER = f"[^\\W_{_UNSPACED}]"
_RUN = re.compile(f"({_LETTER}+)|([{_UNSPACED}]+)")
_ASCII_WORD = re.compile("[a-z0-9]+")
# Accents, the vowel marks of Hebrew and Arabic, and what is invisible inside a word.
_ACCENTS = re.compile(
    "[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0640\u064b-\u065f\u0670"
    "\xad\u200c\u200d]"
)
_JSON_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4})+|\\.")
_PLAIN = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe", "’": "'"}
)
_TERM = re.compile(r'["“”]([^"“”]+)["“”]|(\S+)')

Word = tuple[str, bool]  # and whether a longer one that starts with it will do


def folded(text: str) -> str:
    """Without case, accents or width."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(_PLAIN)


def words_in(texts: Iterable[str]) -> set[str]:
    words: set[str] = set()
    size = 0
    for piece in chain.from_iterable(map(pieces_of, texts)):
        new = set(_words_of(folded(piece))) - words
        size += sum(len(word.encode()) + 1 for word in new)
        if size > MAX_INDEXED_BYTES:
            return {OVERFLOW}
        words |= new
    return words


def tag(kind: str, value: str) -> str:
    """A word that stands for a fact, such as whose an item is."""
    return "0" + hashlib.sha256(ascii((kind, value)).encode()).hexdigest()[:15]


class Term:
    """One word of a query, an identifier, or a phrase in quotes. No character is an operator."""

    def __init__(self, typed: str) -> None:
        text = folded(typed).strip()
        runs = list(_RUN.finditer(text))
        self.words = [word for run in runs for word in _asked_by(run, is_last=run is runs[-1])]
        pattern = r"\s+".join(map(re.escape, text.split()))
        if re.match(_LETTER, text):
            pattern = f"(?<!{_LETTER}){pattern}"
        if re.fullmatch(_LETTER, text[-1:]) and len(runs[-1][0]) < MIN_START_CHARS:
            pattern += f"(?!{_LETTER})"
        self._pattern = re.compile(pattern)

    def is_in(self, folded_text: str) -> bool:
        return self._pattern.search(folded_text) is not None

    def span_in(self, text: str) -> tuple[int, int]:
        """Of its first match, which there must be."""
        plain = folded(text)
        found = self._pattern.search(plain)
        assert found
        if text.isascii():
            return found.span()
        places = range(len(text) + 1)

        def folded_length(place: int) -> int:
            return len(folded(text[:place]))

        start = bisect_right(places, found.start(), key=folded_length) - 1
        return start, bisect_left(places, found.end(), key=folded_length)


def terms_in(query: str) -> list[Term]:
    typed = (phrase or word for phrase, word in _TERM.findall(query))
    return [Term(text) for text in typed if folded(text).strip()]


def pieces_of(text: str) -> Iterator[str]:
    """They overlap, so each word or phrase is whole in one."""
    text = _unescaped(text)
    for start in range(0, len(text), _PIECE_CHARS):
        yield text[start : start + _PIECE_CHARS + 4 * MAX_WORD_CHARS]


def _unescaped(text: str) -> str:
    """In a tool's JSON, the first word of a line would start with the n of its line break."""
    if "\\" in text and text.lstrip()[:1] in ("{", "[", '"'):
        with suppress(ValueError):
            orjson.loads(text)
            return _JSON_ESCAPES.sub(lambda escape: orjson.loads(f'"{escape[0]}"'), text)
    return text


def _words_of(text: str) -> Iterator[str]:
    if text.isascii():
        yield from (word[:MAX_WORD_CHARS] for word in set(_ASCII_WORD.findall(text)))
        return
    for spaced, unspaced in set(_RUN.findall(text)):
        if spaced:
            yield spaced[:MAX_WORD_CHARS]
        yield from (unspaced[at : at + 2] for at in range(len(unspaced)))


def _asked_by(run: re.Match[str], *, is_last: bool) -> list[Word]:
    spaced, unspaced = run.groups()
    if spaced:
        return [(spaced[:MAX_WORD_CHARS], is_last and len(spaced) >= MIN_START_CHARS)]
    pairs = [(unspaced[at : at + 2], False) for at in range(len(unspaced) - 1)]
    return pairs or [(unspaced, True)]
