"""One browser tab's look at its open conversation. A script has one too, with no page."""

from collections.abc import Callable
from typing import Any

from shiny import reactive
from shiny.session import get_current_session
from shinychat import Chat

from .._exceptions import log_unexpected
from ..agents import ConnectViewer, LeadAgent, LiveWork, Steerable, dispatcher_of
from ..conversations import (
    Access,
    Conversation,
    Mark,
    Place,
    Reader,
    ResultsApart,
    SavedRecords,
    Saving,
    Source,
    StoredConversation,
    has_background,
)
from ..records import DelegationRecord
from ..runtime import Change, StateLog
from ._attachments import Attachments
from ._gate import Gate
from ._listing import Listing
from ._owner import viewer_token_of
from ._page_updater import PageUpdater, anywhere


class Tab:
    def __init__(
        self,
        chat: Chat | None,
        lead: LeadAgent,
        gate: Gate,
        max_bytes: int,
        read_id: Callable[[], str | None] | None,
    ) -> None:
        self.chat = chat
        self.lead = lead
        self.gate = gate
        self.dispatcher = dispatcher_of(lead)
        self.updater: PageUpdater | None = None
        self.keeps_running = False
        self.groups: frozenset[str] = frozenset()  # its viewer's, for work that outlasts it
        self.has_tables = False  # whether its store is that of `open_store`
        self.attachments: Attachments | None = None
        self.results: ResultsApart | None = None
        self.listing = Listing()
        self.marks: dict[str, Mark] = {}  # of the owner's other conversations
        # `subagent_chat` sets this, to open conversations that save themselves.
        self.enter: Callable[[str], None] | None = None
        self.place: Place | None = None  # and this, once the owner is known
        self.attached = Conversation(None, self.work)
        self._max_bytes = max_bytes
        self._read_id = read_id or (lambda: lead.conversation_id)
        self.work.keeper = self
        session = get_current_session()
        if session and not session.is_stub_session():
            self.dispatcher.names_causes = not session.app.sanitize_errors
            token = viewer_token_of(session)
            self.dispatcher.viewer = ConnectViewer(token) if token else None
            self.updater = PageUpdater(session, self._access_now)
            self.dispatcher.listeners.append(lambda _: self.changed())
            session.on_ended(self._on_ended)

    @property
    def work(self) -> LiveWork:
        return self.dispatcher.work

    @property
    def stored(self) -> StoredConversation | None:
        """The attached conversation, if it is one that saves itself."""
        return self.attached if isinstance(self.attached, StoredConversation) else None

    @property
    def has_long_work(self) -> bool:
        """Whether a conversation may be at work while it is not open."""
        return self.keeps_running or has_background(self.dispatcher.setup.agents)

    def open_id(self) -> str | None:
        """It depends on nothing, so that no event has to flush for it."""
        with reactive.isolate():
            return _checked(self._read_id())

    def watch_open_id(self) -> str | None:
        """The calling effect, if there is one, runs again after the next event."""
        if self.updater:
            self.updater.depend()
        return _checked(anywhere(self._read_id))

    def conversation(self, conversation_id: str) -> Conversation:
        """The attached one, or else one that has nothing saved."""
        attached = self.attached
        if attached.id is None and attached.records.archive.scopes_of(conversation_id):
            attached.id = conversation_id  # The app restored first, and set the id after.
        if attached.id == conversation_id:
            return attached
        other = Conversation(conversation_id, self.work)
        other.results = self.results
        return other

    def attach(self, conversation: Conversation) -> None:
        left, self.attached = self.attached, conversation
        conversation.results = self.results
        if conversation.work is not self.work:
            self.dispatcher.take_up(conversation.work)
        elif conversation.id != left.id:
            self.work.release(left.records.archive.finished())

    def saving(self, conversation_id: str) -> Saving:
        return Saving(self.gate.to_save(conversation_id), self._max_bytes)

    def reader(self) -> Reader:
        """Of the open conversation's saved and live records. It depends on no event."""
        return self.reader_of(self.open_id(), live=True)

    def reader_of(self, conversation_id: str | None, *, live: bool) -> Reader:
        if conversation_id is not None:
            access = self.gate.to_read(conversation_id, live=live)
            return self.conversation(conversation_id).reader(access)
        problem = self.attached.records.save_problem if self.attached.id is None else None
        source = Source(conversation_id=None, problems=[problem] if problem else [])
        return Reader(Access(self.lead.delegation_disclosure), source)

    def still_allows(self, reader: Reader) -> bool:
        """What took a while to read is shown only if this holds."""
        if self.open_id() != reader.conversation_id:
            return False
        now, then = self._access_now(), reader.access
        return now is None or (now.saved, now.live) == (then.saved, then.live)

    def read_saved(
        self, *, transcript: bool, delegation_id: str | None
    ) -> list[DelegationRecord] | None:
        conversation_id = self.watch_open_id()
        if conversation_id is None:
            return None
        reader = self.reader_of(conversation_id, live=False)
        reading = reader.read_saved(transcript=transcript, delegation_id=delegation_id)
        if reading is None:
            return None
        self.conversation(conversation_id).records.read_problem = " ".join(reading.problems) or None
        return reading.records

    def save_records(self, values: dict[str, Any]) -> None:
        before = self._saved_state()
        conversation_id = self.attached.id  # If the id cannot be read, what is attached is kept.
        try:
            conversation_id = self.open_id()
            if conversation_id is not None:
                self._add_records(conversation_id)
        except Exception as error:
            self.attached.records.note_fault(error)
        if conversation_id == self.attached.id:
            values.update(self.attached.records.to_store())
        if before != self._saved_state():
            self.changed()

    def restore_records(self, values: object) -> None:
        conversation_id = None
        try:
            conversation_id = self.lead.conversation_id = self.open_id()
        except Exception as error:
            log_unexpected("Reading the conversation's id failed.", error)
        self.dispatcher.first_state = StateLog()  # It was meant for a new chat.
        self._open(conversation_id, values if isinstance(values, dict) else None)
        self.changed()

    def saved_record(self, delegation_id: str) -> DelegationRecord | None:
        conversation_id = self.open_id()
        if conversation_id is None:
            return None
        conversation = self.conversation(conversation_id)
        conversation.saving = self.saving(conversation_id)
        return conversation.saved_record(delegation_id)

    def saved_outlines(self) -> list[DelegationRecord]:
        conversation_id = self.open_id()
        if conversation_id is None:
            return []
        conversation = self.conversation(conversation_id)
        if not conversation.has_saved_files():  # Then the policy need not be asked.
            return []
        conversation.saving = self.saving(conversation_id)
        return conversation.saved_outlines()

    def saved_state(self) -> list[Change]:
        conversation_id = self.open_id()
        if conversation_id is None:
            return []
        conversation = self.conversation(conversation_id)
        if conversation.records.state.value is None:  # Then the policy need not be asked.
            return []
        conversation.saving = self.saving(conversation_id)
        return conversation.saved_state()

    def in_a_job(self, delegation_id: str) -> Steerable | None:
        return self.attached.in_a_job(delegation_id)

    def changed(self) -> None:
        if self.updater:
            self.updater.wake()

    def _add_records(self, conversation_id: str) -> None:
        if self.conversation(conversation_id) is not self.attached:
            self._open(conversation_id, None)  # New chat and Delete call no `on_restore`.
        if conversation_id == self.lead.conversation_id:
            self.dispatcher.state_log(self.work, conversation_id)  # It may have been set early.
        self.attached.add_records(self.saving(conversation_id))

    def _open(self, conversation_id: str | None, saved: dict[str, Any] | None) -> None:
        if self.enter and conversation_id:
            return self.enter(conversation_id)  # It has read its own records.
        conversation = Conversation(conversation_id, self.work)
        conversation.records = SavedRecords(saved, after=self.attached.records)
        self.attach(conversation)

    def _on_ended(self) -> None:
        if not self.keeps_running:
            self.work.approvals.close_page()
            self.work.stack.clear()

    def _saved_state(self) -> object:
        return self.attached.records.archive.value, self.attached.records.save_problem

    def _access_now(self) -> Access | None:
        with reactive.isolate():
            conversation_id = self.open_id()
            return self.gate.to_read(conversation_id, live=True) if conversation_id else None


def _checked(conversation_id: object) -> str | None:
    if not isinstance(conversation_id, str | None):
        raise TypeError(f"conversation_id must return a string or None, not {conversation_id!r}.")
    return conversation_id or None
