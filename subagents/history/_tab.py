"""One browser tab's look at its open conversation. A script has one too, with no page."""

from collections.abc import Callable
from typing import Any

from shiny import reactive
from shiny.session import get_current_session
from shinychat import Chat

from .._exceptions import log_unexpected
from ..agents import LeadAgent, dispatcher_of
from ..conversations import Access, Conversation, Reader, SavedRecords, Source
from ..records import VALUES_KEY, DelegationRecord, NoRoom
from ._gate import Gate
from ._page_updater import PageUpdater, anywhere

_NOT_SAVED = "New subagents were not saved"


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
        self.work = self.dispatcher.work
        # `subagent_chat` replaces this, to have conversations that write themselves.
        self.open: Callable[[str], Conversation] = lambda id: Conversation(id, self.work)
        self.updater: PageUpdater | None = None
        self._max_bytes = max_bytes
        self._read_id = read_id or (lambda: lead.conversation_id)
        self._attached = Conversation(None, self.work)
        self.work.find_saved = self._find_saved
        session = get_current_session()
        if session and not session.is_stub_session():
            self.updater = PageUpdater(session, self._access_now)
            self.work.listeners.append(lambda _: self.changed())
            session.on_ended(self.work.stack.clear)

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
        attached = self._attached
        if attached.id is None and attached.records.archive.scopes_of(conversation_id):
            attached.id = conversation_id  # The app restored first, and set the id after.
        if attached.id == conversation_id:
            return attached
        return Conversation(conversation_id, self.work)

    def reader(self) -> Reader:
        """Of the open conversation's saved and live records. It depends on no event."""
        return self.reader_of(self.open_id(), live=True)

    def reader_of(self, conversation_id: str | None, *, live: bool) -> Reader:
        if conversation_id is not None:
            access = self.gate.to_read(conversation_id, live=live)
            return self.conversation(conversation_id).reader(access)
        problem = self._attached.records.save_problem if self._attached.id is None else None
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
        conversation_id = self._attached.id  # If the id cannot be read, what is attached is kept.
        try:
            conversation_id = self.open_id()
            if conversation_id is not None:
                self._add_records(conversation_id)
        except NoRoom as reason:
            self._attached.records.save_problem = f"{_NOT_SAVED}: {reason}."
        except Exception as error:
            self._attached.records.save_problem = (
                f"{_NOT_SAVED}: {type(error).__name__} was raised."
            )
            log_unexpected(f"Saving conversation {conversation_id} failed.", error)
        text = self._attached.records.archive.value
        if conversation_id == self._attached.id and text is not None:
            values[VALUES_KEY] = text
        if before != self._saved_state():
            self.changed()

    def restore_records(self, values: object) -> None:
        conversation_id = None
        try:
            conversation_id = self.lead.conversation_id = self.open_id()
        except Exception as error:
            log_unexpected("Reading the conversation's id failed.", error)
        self._attach(conversation_id, values.get(VALUES_KEY) if isinstance(values, dict) else None)
        self.changed()

    def changed(self) -> None:
        if self.updater:
            self.updater.wake()

    def _add_records(self, conversation_id: str) -> None:
        if self.conversation(conversation_id) is not self._attached:
            self._attach(conversation_id, None)  # New chat and Delete call no `on_restore`.
        access = self.gate.to_save(conversation_id)
        self._attached.records.add(self._attached.delegations(), access, self._max_bytes)

    def _attach(self, conversation_id: str | None, saved: object) -> None:
        left = self._attached.records
        if conversation_id != self._attached.id:
            self.work.release(left.archive.finished())
        if conversation_id is None:
            self._attached = Conversation(None, self.work)
        else:
            self._attached = self.open(conversation_id)
        self._attached.records = SavedRecords(saved, after=left)

    def _saved_state(self) -> object:
        return self._attached.records.archive.value, self._attached.records.save_problem

    def _find_saved(self, delegation_id: str) -> DelegationRecord | None:
        """For the lead's model, so it is the policy for saves that decides."""
        conversation_id = self.open_id()
        if conversation_id is None:
            return None
        access = self.gate.to_save(conversation_id)
        records = self.conversation(conversation_id).records
        return records.find(delegation_id, access.scope) if access else None

    def _access_now(self) -> Access | None:
        with reactive.isolate():
            conversation_id = self.open_id()
            return self.gate.to_read(conversation_id, live=True) if conversation_id else None


def _checked(conversation_id: object) -> str | None:
    if not isinstance(conversation_id, str | None):
        raise TypeError(f"conversation_id must return a string or None, not {conversation_id!r}.")
    return conversation_id or None
