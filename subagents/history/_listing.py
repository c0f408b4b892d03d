"""Which of an owner's conversations a tab's sidebar shows."""

from collections.abc import Callable

from shinychat.types import ConversationMeta

from ..conversations import Place

PAGE = 50
MAX_ROWS = 2_000  # Older ones are found by a search.
MAX_QUERY_CHARS = 200


class Listing:
    def __init__(self) -> None:
        self.is_paged = False  # Only the panel's script can ask for more.
        self.has_more = False
        self.words = ""
        self.on_change: Callable[[], None] = lambda: None
        self._count = PAGE

    @property
    def can_grow(self) -> bool:
        return self.has_more and self._count < MAX_ROWS

    def search(self, words: str) -> None:
        words = words[:MAX_QUERY_CHARS].strip()
        if words != self.words:
            self.words, self._count = words, PAGE
        self.on_change()

    def show_more(self) -> None:
        self._count = min(self._count + PAGE, MAX_ROWS)
        self.on_change()

    async def read(self, place: Place) -> list[ConversationMeta]:
        """By last activity. The page filters too, so the latest can stay while it is searched."""
        if not self.is_paged:
            return _latest_first(await place.store.list(place.partition))
        count, words = self._count, self.words
        found = await place.latest(count + 1, words)
        self.has_more = len(found) > count
        unfiltered = await place.latest(PAGE) if words else []
        return _latest_first(list({meta.id: meta for meta in found[:count] + unfiltered}.values()))


def _latest_first(listed: list[ConversationMeta]) -> list[ConversationMeta]:
    return sorted(listed, key=lambda meta: meta.updated_at, reverse=True)
