"""Tells a model what it can choose from, in a bounded part of its context."""

import math
import re
from collections.abc import Callable, Mapping
from itertools import accumulate, takewhile
from typing import Any

from ..records import clip
from ..tools import OwnTool, text_parameter

MAX_LISTING_CHARS = 8_000
BRIEF_CHARS = 160
MAX_FOUND = 15
FOUND_CHARS = 600


def _bullet(name: str, description: str) -> str:
    return f"- {name}: {description}"


class Catalogue:
    """All in full if they fit, else all in brief, else the first and a tool that finds the rest."""

    def __init__(
        self, kind: str, descriptions: Mapping[str, str], entry: Callable[[str, str], str] = _bullet
    ) -> None:
        self._kind = kind
        self._descriptions = descriptions
        lines = [entry(name, text) for name, text in descriptions.items()]
        if sum(map(len, lines)) > MAX_LISTING_CHARS:
            lines = [entry(name, self._brief(name, BRIEF_CHARS)) for name in descriptions]
        sizes = accumulate(map(len, lines))
        shown = len(list(takewhile(lambda size: size <= MAX_LISTING_CHARS, sizes)))
        self.has_more = shown < len(lines)
        more = f"There are {len(lines) - shown:,} more. Look for them with find_{kind}."
        self.listing = "\n".join([*lines[:shown], *[more] * self.has_more])

    def parameter(self) -> dict[str, Any]:
        """The schema of a name."""
        return {"type": "string"} | ({} if self.has_more else {"enum": list(self._descriptions)})

    def finder(self) -> OwnTool:
        description = f"Search all {len(self._descriptions):,} {self._kind} by what they are for."
        words = {"words": text_parameter("A few keywords.")}
        return OwnTool(self._find, f"find_{self._kind}", description, words)

    def _find(self, words: str) -> str:
        texts = {n: (n.casefold(), text.casefold()) for n, text in self._descriptions.items()}
        scores: dict[str, float] = {}
        for word in set(re.findall(r"\w+[+#]*", words[:500].casefold())):
            start = re.compile(rf"(?<![^\W_]){re.escape(word.removesuffix('s') or word)}")
            weights = {
                name: 3 * bool(start.search(own)) + bool(start.search(text))
                for name, (own, text) in texts.items()
            }
            hits = {name: weight for name, weight in weights.items() if weight}
            for name, weight in hits.items():  # A word that few have says more.
                scores[name] = scores.get(name, 0) + weight * math.log(1 + len(texts) / len(hits))
        best = sorted(scores, key=lambda name: -scores[name])[:MAX_FOUND]
        lines = (_bullet(name, self._brief(name, FOUND_CHARS)) for name in best)
        return "\n".join(lines) or "Nothing matches."

    def _brief(self, name: str, size: int) -> str:
        return clip(" ".join(self._descriptions[name][: 2 * size].split()), size)
