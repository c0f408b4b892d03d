"""Follows the work that another tab, in any process, is doing in the open conversation."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from .._threads import in_thread
from ..conversations import SavedRecords, StoredConversation
from ..records import VALUES_KEY, Archive
from ._tab import Tab

BUSY_SECONDS = 1.0
# A lease can come back, as when its process could not reach the store for a while.
IDLE_SECONDS = 15.0

AT_WORK = "Another tab is at work here. If you reply too, one of the two goes on as a copy."
FINISHED = "The work in the other tab has ended. Reload this page to see the latest."

log = logging.getLogger("subagents")


class OtherTabs:
    """What it reads is only shown. This tab goes on saving from the text that it opened."""

    def __init__(self, tab: Tab, tell: Callable[[str | None], None]) -> None:
        self._tab = tab
        self._tell = tell
        self._followed: SavedRecords | None = None  # Each opening has its own.
        self._said: str | None = None
        self._task: asyncio.Task[None] | None = None

    def follow_open_conversation(self) -> None:
        conversation = self._tab.stored
        records = conversation.records if conversation else None
        if records is not self._followed:
            self.stop()
            self._followed = records
            if conversation:
                self._task = asyncio.create_task(self._follow(conversation))

    def stop(self) -> None:
        if self._task:
            self._task.cancel()
        self._say(None)

    async def _follow(self, conversation: StoredConversation) -> None:
        opened_as, latest = conversation.id, conversation.records.archive
        opened_at = revision = conversation.saver.revision
        while True:
            own = {delegation.id for delegation in conversation.delegations()}
            stubs = latest.unsettled() - own
            if not (stubs or conversation.is_answered_elsewhere):
                return
            leased = stubs & conversation.leases
            is_busy = leased or conversation.is_answered_elsewhere
            await asyncio.sleep(BUSY_SECONDS if is_busy else IDLE_SECONDS)
            try:
                await conversation.jobs.look()
                leases, changed = await conversation.look_again(revision)
            except Exception as error:
                log.info("Looking at %s again raised %s.", opened_as, type(error).__name__)
                continue
            if conversation.id != opened_as:  # It is a copy now, in which nobody else works.
                return self._say(None)
            conversation.leases = leases
            if changed:
                record, revision = changed
                latest = await in_thread(partial(Archive, record.values.get(VALUES_KEY)))
                conversation.records.later = latest
            if changed or leased != stubs & conversation.leases:
                self._tab.changed()
            still_at_work = (latest.unsettled() - own) & conversation.leases
            if conversation.saver.revision != opened_at:
                self._say(None)  # This tab has gone its own way.
            elif still_at_work or conversation.is_answered_elsewhere:
                self._say(AT_WORK)
            elif conversation.is_shared:
                self._say(None)
                with suppress(Exception):  # The next look tries again.
                    await conversation.load()
            elif self._said or changed:
                self._say(FINISHED)

    def _say(self, message: str | None) -> None:
        if message != self._said:
            self._said = message
            self._tell(message)
