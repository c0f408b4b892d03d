"""A tab's stay in a conversation: it enters, shows what happens there, and leaves."""

from contextlib import suppress

from chatlas import Turn
from shiny import Session
from shiny.session import session_context
from shinychat.types import ConversationRecord

from .._errors import Refusal
from .._store_timeout import in_time
from .._threads import keep_task
from ..agents import LiveWork, Reply
from ..conversations import Conversation, job_runner_of
from ..runtime import Job
from ._checkpoints import Checkpoints
from ._guarded_chat import GuardedChat
from ._notices import Notices
from ._shinychat import Controller
from ._tab import Tab
from ._tab_keeping import Entered, TabKeeping
from ._tab_store import TabStore

DELETED = "This conversation was deleted, so nothing more is saved. Start a new chat."


class Visit:
    """It is the `Watcher` of whichever conversation the tab has open."""

    def __init__(
        self,
        session: Session,
        tab: Tab,
        chat: GuardedChat,
        store: TabStore,
        controller: Controller,
        notices: Notices,
    ) -> None:
        self.checkpoints = Checkpoints(tab, controller, notices, self)
        self.entered = Entered()
        tab.dispatcher.results = tab.dispatcher.file_store = TabKeeping(tab, self.entered.find)
        self._session = session
        self._tab = tab
        self._chat = chat
        self._store = store
        self._controller = controller
        self._notices = notices
        self._is_behind = False  # Its page shows other messages than the record has.
        self._shows_new_reply = False  # since its last save
        self._was_refused = False
        self._has_unstored_messages = False

    def enter(self, conversation_id: str) -> None:
        if self._tab.attached.id == conversation_id:
            return
        self._detach()
        loaded = self._store.offered(conversation_id)
        conversation = loaded or self._store.open(conversation_id, is_new=True)
        self._store.offer(None)
        blank_page = self._tab.work
        self._tab.attach(conversation)
        if blank_page is not conversation.work:
            blank_page.approvals.close_page()  # Nothing shows the work that code began there.
        conversation.saving = self._tab.saving(conversation_id)
        self.entered.note(conversation)
        conversation.attach(self)
        self._shows_new_reply = self._was_refused = self._is_behind = False
        if loaded:
            conversation.saver.mark_unseen(False)
            jobs = job_runner_of(conversation.place.store)
            if jobs and conversation.jobs:
                jobs.launch()  # Even if the lead has no such agent any more, to end them.
            if conversation.record is not self._controller.record or conversation.unrecorded:
                self.rewritten()

    async def leave(self) -> None:
        """Its work is stopped and saved, unless it is to keep running."""
        work = self._tab.work
        if not self._tab.keeps_running:
            for delegation in work.of(self._tab.open_id() or ""):
                delegation.stop("cancelled")
            await self.end_reply()
        elif work.reply:
            self._release_replies()
            await self._chat.end_stream()
        if work.reply:
            self.checkpoints.save()
        else:
            await self._save_finished_reply()
            await self._controller.save_current()
        self._controller.record = None
        self._detach()

    async def end_reply(self) -> None:
        """Stop the reply under way, and save it in its own conversation."""
        self._tab.work.stop_reply("cancelled")
        await self._save_finished_reply()

    async def close(self) -> None:
        """The tab is gone."""
        conversation, dispatcher = self._tab.stored, self._tab.dispatcher
        if self._tab.keeps_running and conversation:
            self._release_replies()
        else:
            self._tab.work.stop_all("interrupted")
        self.checkpoints.save()
        self._detach()
        await self._chat.end_stream()
        if conversation:
            with suppress(Refusal):
                await in_time(conversation.saver.tried())
        unfinished = [reply for reply in dispatcher.own_replies if not reply.ended]
        if unfinished:
            keep_task(self._close_tools_after(unfinished))
        else:
            await self._tab.lead.cleanup_mcp_tools()

    async def on_response(self) -> None:
        """shinychat's save after each message of the assistant."""
        record, turns = self._controller.record, self._tab.lead.get_turns()
        if self._tab.work.reply:
            return
        is_recorded = len(record.path_turns() if record else ()) >= len(turns)
        if self._was_refused:  # Nothing is stored, so the page is set right after the next reply.
            self._controller.count_messages_as_recorded()
            self._has_unstored_messages = True
        elif self._shows_new_reply and is_recorded:  # Another tab was quicker.
            self._controller.count_a_message_as_recorded()
        elif self._shows_new_reply and self._has_unstored_messages:
            self._is_behind = True
        self._shows_new_reply = self._was_refused = False
        if record or turns or not self._has_unstored_messages:
            await self._controller.usual("on_response")()

    def on_event(self, job: Job | None) -> None:
        self.checkpoints.on_event(job)
        if isinstance(job, Reply) and job in self._tab.dispatcher.own_replies:
            self._shows_new_reply, self._was_refused = True, job.is_refused

    async def catch_up(self) -> None:
        """Show what has happened here through another tab, or with none."""
        conversation = self._tab.stored
        if not (conversation and conversation.record) or self._chat.is_streaming:
            return
        if self._is_behind:
            self._is_behind = self._has_unstored_messages = False
            await self._controller.redraw(conversation.record)
            unrecorded = conversation.unrecorded
            self._shows_new_reply = unrecorded is not None
            if unrecorded:
                await self._chat.append_message_stream(unrecorded.output.follow())

    def rewritten(self) -> None:
        conversation = self._tab.stored
        if conversation is None or conversation.record is None:
            return
        self._controller.record = conversation.record
        if conversation.unrecorded:
            reply = conversation.unrecorded.reply
            turns = [*reply.asked, *(reply.turns_so_far("interrupted") if reply.ended else ())]
        else:
            turns = [Turn.model_validate(turn) for turn in conversation.record.path_turns()]
        self._tab.dispatcher.take_turns(turns)
        self._is_behind = True
        self._tab.changed()

    def attempted(self) -> None:
        self.checkpoints.attempted()

    async def copied(self, old_id: str, copy: ConversationRecord) -> None:
        self._tab.lead.conversation_id = copy.id
        self._tab.changed()
        with session_context(self._session):
            await self._controller.change_open_id(copy.id)
        message = f"This conversation changed in another tab, so yours goes on in “{copy.title}”."
        self._notices.tell("copy", message)

    def jobs_changed(self, problem: str | None) -> None:
        self._tab.changed()
        if problem:
            self._notices.tell("job", problem, seconds=15)

    def deleted(self) -> None:
        self._notices.tell("deleted", DELETED)

    async def _save_finished_reply(self) -> None:
        await self._chat.stream_ended()
        record = self._controller.record
        if record and len(self._tab.lead.get_turns()) > len(record.path_turns()):
            await self.on_response()

    def _release_replies(self) -> None:
        for reply in self._tab.dispatcher.own_replies:
            reply.release()

    def _detach(self) -> None:
        conversation = self._tab.stored
        if conversation:
            self.checkpoints.stop_timing()
            work = LiveWork() if conversation.is_shared else conversation.work
            self._tab.attach(Conversation(None, work))
            self._store.left = conversation
            conversation.detach(self)

    async def _close_tools_after(self, replies: list[Reply]) -> None:
        for reply in replies:
            await reply.done.wait()
        await self._tab.lead.cleanup_mcp_tools()
