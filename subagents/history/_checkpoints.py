"""Has a tab's conversation saved as its work proceeds, and says when it is not."""

import asyncio
import logging
from collections.abc import Sequence
from weakref import WeakSet

from chatlas import Turn
from shiny import reactive
from shinychat.types import ConversationRecord

from .._errors import Refusal
from .._exceptions import log_unexpected
from ..agents import Reply
from ..conversations import Watcher
from ..runtime import Job
from ._notices import Notices
from ._shinychat import Controller
from ._snapshot import first_record
from ._tab import Tab

NOT_SAVED = "Could not save conversation. It is not saved yet, and the app keeps trying."
SLOW_SAVE_SECONDS = 3

log = logging.getLogger("subagents")


class Checkpoints:
    def __init__(
        self, tab: Tab, controller: Controller, notices: Notices, watcher: Watcher
    ) -> None:
        self._tab = tab
        self._controller = controller
        self._notices = notices
        self._watcher = watcher
        self._is_due = False
        self._is_failing = False
        self._recorded: WeakSet[Reply] = WeakSet()  # whose questions are in the record
        self._slow: asyncio.TimerHandle | None = None

    def on_event(self, job: Job | None) -> None:
        self._is_due = self._is_due or job is not None
        if not isinstance(job, Reply):
            return
        if job.is_refused:  # Nothing of it is stored.
            self._tab.dispatcher.take_turns(job.asked[:-1])
            self._is_due = False
            return
        is_new = job in self._tab.dispatcher.own_replies and job not in self._recorded
        if is_new and job.is_admitted and not job.ended:
            self._recorded.add(job)
            self._save_question(job)

    def save_soon(self) -> None:
        self._is_due = True
        self._tab.changed()

    def save_if_due(self) -> None:
        # While one write is under way, later events wait and share the next.
        conversation = self._tab.stored
        if self._is_due and not (conversation and conversation.saver.is_writing):
            self.save()

    def save(self) -> None:
        """Have it stored as it would stand if the process ended now."""
        self._is_due = False
        record, reply = self._controller.record, self._tab.work.reply
        if record and (reply is None or reply.is_admitted):
            self._fill_values(record)
            self._store(record, self._tab.dispatcher.turns_so_far())

    def on_put(self, record: ConversationRecord) -> None:
        """shinychat's own save. One in mid-reply, as of a title, must not erase a checkpoint."""
        conversation = self._tab.stored
        if conversation and (conversation.record is None or conversation.record is record):
            reply = self._tab.work.reply
            turns = self._tab.dispatcher.turns_so_far() if reply and reply.is_admitted else []
            self._store(record, turns)

    def attempted(self) -> None:
        self.stop_timing()
        conversation = self._tab.stored
        if conversation and conversation.saver.error:
            self._say_not_saved(conversation.saver.error)
        elif self._is_failing:
            self._is_failing = False
            self._notices.tell("save", "The conversation is saved again, in full.", seconds=5)
        if self._is_due:
            self._tab.changed()

    def stop_timing(self) -> None:
        if self._slow:
            self._slow.cancel()
            self._slow = None

    def _save_question(self, reply: Reply) -> None:
        conversation_id = self._tab.open_id()
        if conversation_id:
            try:
                self._controller.record_question(first_record(conversation_id, reply.asked[0]))
            except Exception as error:
                log_unexpected("Recording a question failed.", error)
            self.save()

    def _fill_values(self, record: ConversationRecord) -> None:
        try:
            with reactive.isolate():
                self._controller.run_save_callbacks(record)
        except Exception as error:
            # An app's callback may count on a finished reply. Its earlier values will do.
            log.info("An on_save callback raised %s in mid-reply.", type(error).__name__)
            self._tab.save_records(record.values)

    def _store(self, record: ConversationRecord, turns: Sequence[Turn]) -> None:
        conversation = self._tab.stored
        if conversation is None:
            return
        try:
            conversation.save(record, turns, by=self._watcher)
        except Exception as error:
            log_unexpected(f"Saving conversation {record.id} failed.", error)
            return self._say_not_saved(error)
        if self._slow is None:
            silent = Refusal("The store is not answering.")
            later = asyncio.get_running_loop().call_later
            self._slow = later(SLOW_SAVE_SECONDS, self._say_not_saved, silent)

    def _say_not_saved(self, error: Exception) -> None:
        if not self._is_failing:
            self._is_failing = True
            self._notices.tell_fault("save", NOT_SAVED, error)
