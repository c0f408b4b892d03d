"""What agents hand back has two forms: the one that a model works with, and the one that is saved.

The saved one has likely secrets masked too. It is the one that the lead's turns hold, so
whatever stores or shows those gets nothing more.
"""

import functools
from collections.abc import Sequence

from chatlas import ContentToolResult, Turn
from chatlas.types import Content

from ..records import mask_secrets
from ._marks import is_marked

# A reply under way is saved again at each step.
_masked = functools.lru_cache(maxsize=256)(mask_secrets)


def as_saved(result: ContentToolResult) -> ContentToolResult:
    """A summary or a page of a large result, masked. Any other result is left to the policy."""
    if not is_marked(result.request) or not isinstance(result.value, str):
        return result
    text = _masked(result.value)
    return result if text == result.value else result.model_copy(update={"value": text})


def saved_turn(turn: Turn) -> Turn:
    contents: list[Content] = [
        as_saved(content) if isinstance(content, ContentToolResult) else content
        for content in turn.contents
    ]
    unchanged = all(new is old for new, old in zip(contents, turn.contents, strict=True))
    return turn if unchanged else turn.model_copy(update={"contents": contents})


class Originals:
    """The turns that the lead's model saw, for as long as their saved forms are the lead's."""

    def __init__(self) -> None:
        self._pairs: list[tuple[Turn, Turn]] = []

    def saved(self, turn: Turn) -> Turn:
        saved = saved_turn(turn)
        if saved is not turn:
            self._pairs.append((saved, turn))
        return saved

    def restored(self, turns: Sequence[Turn]) -> list[Turn]:
        originals = {id(saved): original for saved, original in self._pairs}
        return [originals.get(id(turn), turn) for turn in turns]

    def keep_only(self, turns: Sequence[Turn]) -> None:
        kept = set(map(id, turns))
        self._pairs = [pair for pair in self._pairs if id(pair[0]) in kept]
