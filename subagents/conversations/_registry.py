"""Finds or opens a conversation by its owner and id, and lets it go when nothing needs it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from weakref import WeakValueDictionary

from ..agents import LiveWork
from ._place import Place, WithTurns, as_it_is
from ._stored import StoredConversation
from ._writer import Writer

MAX_WITHOUT_TAB = 10  # conversations at work, for one owner in one process
SHUT_DOWN_SECONDS = 5

Listener = Callable[[StoredConversation], None]

TOO_MANY = f"At most {MAX_WITHOUT_TAB} of your conversations can go on with no tab."


class Registry:
    def __init__(self) -> None:
        self._writers: WeakValueDictionary[object, Writer] = WeakValueDictionary()
        self._shared: WeakValueDictionary[object, StoredConversation] = WeakValueDictionary()
        self._kept: set[StoredConversation] = set()  # They have work or writes, and no tab.
        self._listeners: dict[object, list[Listener]] = {}

    def open(
        self, place: Place, id: str, work: LiveWork, with_turns: WithTurns = as_it_is
    ) -> StoredConversation:
        """One for a single tab. Opening reads nothing, and runs nothing."""
        return StoredConversation(place, id, work, self, with_turns)

    def share(
        self, place: Place, id: str, work: LiveWork, with_turns: WithTurns
    ) -> StoredConversation:
        """The one that all its tabs have. If there is none yet, `work` becomes its own."""
        found = self.find(place, id)
        if found is None:
            found = self._shared[_key(place), id] = self.open(place, id, work, with_turns)
            found.share()
        return found

    def find(self, place: Place, id: str) -> StoredConversation | None:
        found = self._shared.get((_key(place), id))
        return found if found and found.id == id and not found.saver.is_deleted else None

    def listen(self, place: Place, listener: Listener) -> Callable[[], None]:
        """It is told of each of the owner's conversations that changes. Returns the undo."""
        listeners = self._listeners.setdefault(_key(place), [])
        listeners.append(listener)

        def stop() -> None:
            listeners.remove(listener)
            if not listeners:
                del self._listeners[_key(place)]

        return stop

    def writer_for(self, place: Place, conversation_id: str) -> Writer:
        writer = Writer(place.store, place.partition, conversation_id)
        return self._writers.setdefault((_key(place), conversation_id), writer)

    def note(self, conversation: StoredConversation) -> None:
        if conversation.is_shared and not conversation.saver.is_deleted:
            self._shared.setdefault((_key(conversation.place), conversation.id), conversation)
        if conversation.tabs or not conversation.is_busy:
            self._kept.discard(conversation)
        elif conversation not in self._kept:
            self._kept.add(conversation)
            self._keep_within_limit(conversation)
        for listener in self._listeners.get(_key(conversation.place), ()):
            listener(conversation)

    async def shut_down(self) -> None:
        """End the work that has no tab, and give the last saves a moment to land."""
        kept = [each for each in self._kept if each.loop is asyncio.get_running_loop()]
        for conversation in kept:
            if conversation.is_shared:
                conversation.work.stop_all("interrupted")
                conversation.checkpoint()
        with suppress(TimeoutError):
            async with asyncio.timeout(SHUT_DOWN_SECONDS):
                for conversation in kept:
                    await conversation.saver.tried()

    def _keep_within_limit(self, newest: StoredConversation) -> None:
        same_owner = [each for each in self._kept if _key(each.place) == _key(newest.place)]
        at_work = [each for each in same_owner if each.is_shared and not each.work.is_idle]
        if newest in at_work and len(at_work) > MAX_WITHOUT_TAB:
            newest.work.stop_all("interrupted", TOO_MANY)


def _key(place: Place) -> object:
    return id(place.store), place.partition


registry = Registry()
