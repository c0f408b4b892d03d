"""Which notes matter to a message: by the words that they share with it, the rarer the more."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ._memory import CUES, Note

MAX_READ_CHARS = 10_000
STEM_CHARS = 5  # so that "allergy" finds "allergic"

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese
_WORD = re.compile(rf"(?=([{_UNSPACED}]{{2}}))|([^\W_{_UNSPACED}]+)")
# Notes are terse, so in them even these are rare enough to seem telling.
_EMPTY = """a about an and any are at be but can could do does for from get give has have help how i
im in is it just me my need not of on or our should some that the their they this to want was we
what when which who with would you your"""


class Scored(NamedTuple):
    note: Note
    score: float  # 0 if it shares no word


def by_relevance(notes: Sequence[Note], message: str) -> list[Scored]:
    """The best first. Among equals, the more important, and then the newer."""
    asked = _words(message[:MAX_READ_CHARS]) - _words(_EMPTY)
    shared = [asked & _words(f"{note.text} {getattr(note, CUES, '')}") for note in notes]
    counts = Counter(word for words in shared for word in words)
    weights = {word: math.log(1 + len(notes) / count) for word, count in counts.items()}
    scores = (sum(weights[word] for word in sorted(words)) for words in shared)
    return sorted(
        map(Scored, notes, scores),
        key=lambda each: (each.score, each.note.importance, each.note.written_at),
        reverse=True,
    )


def _words(text: str) -> set[str]:
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    return {pair or word.removesuffix("s")[:STEM_CHARS] for pair, word in _WORD.findall(plain)}
