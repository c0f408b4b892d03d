"""Follows the work that another tab, in any process, is doing in the open conversation."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial

from .._threads import in_thread
from ..records._archive import VALUES_KEY, Archive
from ..records._disclosure import Scope
from ..records._encoded import Encoded
from ._history import SubagentHistory
from ._reading import as_interrupted
from ._tab_store import TabStore

BUSY_SECONDS = 1.0
# A lease can come back, as when its process could not reach the store for a while.
IDLE_SECONDS = 15.0

AT_WORK = "Another tab is at work here. If you reply too, one of the two goes on as a copy."
FINISHED = "The work in the other tab has ended. Reload this page to see the latest."

log = logging.getLogger("subagents")


class OtherTabs:
    """What it reads is only shown. This tab goes on saving from the text that it opened."""

    def __init__(
        self, store: TabStore, history: SubagentHistory, tell: Callable[[str | None], None]
    ) -> None:
        self._store = store
        self._history = history
        self._tell = tell
        self._opened: Archive | None = None
        self._later = Archive()
        self._said: str | None = None
        self._task: asyncio.Task[None] | None = None

    def current(self, saved: list[Encoded], scope: Scope) -> list[Encoded]:
        """Saved records that are not this tab's own, as they stand now."""
        items = {item.id: item for item in saved}
        for item in self._later.items(scope) if self._opened is self._history._archive else []:
            if item.id not in items or not items[item.id].outline.outcome.settled:
                items[item.id] = item
        return [as_interrupted(item, self._store.leases) for item in items.values()]

    def follow_open_conversation(self) -> None:
        conversation_id = self._history._open_id()
        archive = self._history._held(conversation_id) if conversation_id else None
        if archive is not self._opened:
            self.stop()
            self._opened, self._later = archive, Archive()
            if conversation_id and archive is self._history._archive:
                self._task = asyncio.create_task(self._follow(conversation_id, archive))

    def stop(self) -> None:
        if self._task:
            self._task.cancel()
        self._say(None)

    async def _follow(self, conversation_id: str, latest: Archive) -> None:
        opened_at = revision = self._store.revision_read(conversation_id)
        while True:
            own = {delegation.id for delegation in self._history._lead._ledger.of(conversation_id)}
            stubs = latest.unsettled() - own
            answering = self._store.answered_elsewhere(conversation_id)
            if not (stubs or answering):
                return
            leased = stubs & self._store.leases
            await asyncio.sleep(BUSY_SECONDS if leased or answering else IDLE_SECONDS)
            try:
                changed = await self._store.look_again(conversation_id, revision)
            except Exception as error:
                log.info("Looking at %s again raised %s.", conversation_id, type(error).__name__)
                continue
            if changed:
                text, revision = changed[0].values.get(VALUES_KEY), changed[1]
                latest = self._later = await in_thread(partial(Archive, text))
            if changed or leased != stubs & self._store.leases:
                self._history._changed()
            still = (latest.unsettled() - own) & self._store.leases
            if self._store.revision_read(conversation_id) != opened_at:
                self._say(None)  # This tab has gone its own way.
            elif still or self._store.answered_elsewhere(conversation_id):
                self._say(AT_WORK)
            elif self._said or changed:
                self._say(FINISHED)

    def _say(self, message: str | None) -> None:
        if message != self._said:
            self._said = message
            self._tell(message)
