"""The records of the open conversation, saved and restored through shinychat's callbacks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from shiny import reactive
from shiny.session import get_current_session
from shinychat import Chat

from .._exceptions import log_unexpected
from .._threads import in_thread
from ..agents import LeadAgent
from ..records import DelegationDisclosure, DelegationRecord, DisclosureError, Reference
from ..records._archive import VALUES_KEY, Archive, NoRoom
from ..records._disclosure import (
    RedactionFault,
    Scope,
    check_function,
    check_max_bytes,
    redacted,
)
from ..records._encoded import Encoded
from ._access import REFUSED, Access, Gate
from ._page_updater import PageUpdater, anywhere
from ._reading import as_interrupted, read
from ._results import disclosed, large_results
from ._shinychat import has_history
from ._view import View

DEFAULT_MAX_BYTES = 16 * 1024**2

Current = Callable[[list[Encoded], Scope], list[Encoded]]


@dataclass(frozen=True)
class Status:
    """What the open conversation's saved text holds. The counts are None if access is refused."""

    conversation_id: str | None
    saved: int | None = 0
    running: int | None = 0
    without_transcript: int | None = 0
    left_out: int | None = 0
    problem: str | None = None


def subagent_chat_history(
    chat: Chat | None = None,
    *,
    lead: LeadAgent,
    requester: Callable[[], Any],
    max_bytes: int = DEFAULT_MAX_BYTES,
    conversation_id: Callable[[], str | None] | None = None,
    save_disclosure: DelegationDisclosure | None = None,
) -> "SubagentHistory":
    """Save a lead's subagents with each shinychat conversation, and read them back.

    Args:
        chat: The shinychat Chat whose client is `lead`. Leave it out if your app runs the
            replies itself, and call `on_save` and `on_restore` from shinychat's callbacks.
        lead: The lead agent. Its `delegation_disclosure` decides every read.
        requester: Returns the current user, in the form that the policy expects.
        max_bytes: The most UTF-8 bytes of records in one conversation. At least 1024.
        conversation_id: Without `chat`: returns the open conversation's id, or None. By
            default it is read from `lead.conversation_id`.
        save_disclosure: The policy for saves. By default, the lead's.

    Example:
        >>> saved = subagent_chat_history(Chat("chat", client=lead), lead=lead, requester=me)
    """
    check_arguments(lead, requester, max_bytes, save_disclosure)
    if conversation_id is not None:
        check_function("conversation_id", conversation_id, arguments=0)
    if chat is not None:
        _check_chat(chat, lead, conversation_id)
        conversation_id = chat.history.conversation_id
    history = SubagentHistory(chat, lead, requester, max_bytes, conversation_id, save_disclosure)
    if chat is not None:
        chat.history.on_save(history.on_save)  # type: ignore[arg-type]
        chat.history.on_restore(history.on_restore)
    return history


class SubagentHistory:
    """What `subagent_chat_history` and `subagent_chat` return. Its reads are reactive."""

    def __init__(
        self,
        chat: Chat | None,
        lead: LeadAgent,
        requester: Callable[[], Any],
        max_bytes: int,
        conversation_id: Callable[[], str | None] | None,
        save_disclosure: DelegationDisclosure | None,
    ) -> None:
        self.chat = chat
        self._lead = lead
        self._gate = Gate(lead, requester, save_disclosure)
        self._max_bytes = max_bytes
        self._read_id = conversation_id or (lambda: lead.conversation_id)
        self._held_id: str | None = None  # whose archive is held
        self._archive = Archive()
        self._save_problem: str | None = None
        self._read_problem: str | None = None
        self._updater: PageUpdater | None = None
        # Given the saved records that this lead did not start, it says how they stand now.
        self._current: Current = lambda saved, _: list(map(as_interrupted, saved))
        lead._ledger.find_saved = self._find_saved
        if (session := get_current_session()) and not session.is_stub_session():
            self._updater = PageUpdater(session, self._watched)
            lead._ledger.listeners.append(lambda _: self._changed())
            session.on_ended(lead._ledger.stack.clear)

    def conversation_id(self) -> str | None:
        """The open conversation's id, or None."""
        if self._updater:
            self._updater.depend()
        return _checked(anywhere(self._read_id))

    def restored(
        self, transcript: bool = True, delegation_id: str | None = None
    ) -> list[DelegationRecord] | None:
        """The open conversation's saved records, of all depths and branches, in start order.

        Returns None if nothing is saved, and raises `DisclosureError` if access is refused.
        """
        if not isinstance(transcript, bool) or not isinstance(delegation_id, str | None):
            raise TypeError("transcript must be True or False, and delegation_id a string or None.")
        if (conversation_id := self.conversation_id()) is None:
            return None
        access = self._gate.to_read(conversation_id)
        if not access.saved:
            raise DisclosureError(REFUSED)
        items = self._saved(conversation_id, access.scope)
        if not items and not self._held(conversation_id).left_out(access.scope):
            return None
        asked = [
            item.record if transcript else item.outline
            for item in items
            if delegation_id in (None, item.id)
        ]
        reading = anywhere(lambda: read(asked, access, transcript=transcript))
        self._read_problem = reading.problem
        return reading.records

    def status(self) -> Status:
        """Counts of what is saved with the open conversation, and any problem with it."""
        return self._status(self.conversation_id())

    async def open_result(self, delegation_id: str, reference: Reference) -> str | None:
        """The whole of a large result, or None if it is no longer stored.

        Raises `DisclosureError` unless the requester's own view of the record refers to it.
        """
        view, results = self._view(), self._lead._ledger.results
        records = []
        if delegation_id in view.sources:
            source = view.unredacted(delegation_id)
            records = (await in_thread(lambda: view.read(source))).records
        holder = next((r for r in records if reference in dict(large_results(r))), None)
        if holder is None or view.conversation_id is None:
            raise DisclosureError(REFUSED)
        text = results and await results.fetch(view.conversation_id, reference.sha256)
        return await disclosed(text, holder, reference, view.access) if text else None

    def on_save(self, values: dict[str, Any]) -> dict[str, Any]:
        """Write the open conversation's records into `values`, and return it. Never raises."""
        before = (self._archive.value, self._save_problem)
        conversation_id = self._held_id  # If the id cannot be read, what is held is kept.
        try:
            with reactive.isolate():
                if (conversation_id := self._open_id()) is not None:
                    self._save_problem = self._save(conversation_id)
        except NoRoom as reason:
            self._save_problem = f"New subagents were not saved: {reason}."
        except Exception as error:
            self._save_problem = f"New subagents were not saved: {type(error).__name__} was raised."
            log_unexpected(f"Saving conversation {conversation_id} failed.", error)
        if conversation_id == self._held_id and self._archive.value is not None:
            values[VALUES_KEY] = self._archive.value
        if before != (self._archive.value, self._save_problem):
            self._changed()
        return values

    def on_restore(self, values: dict[str, Any]) -> None:
        """Take the records of the conversation that has just been opened. Never raises."""
        conversation_id = None
        try:
            conversation_id = self._lead.conversation_id = self._open_id()
        except Exception as error:
            log_unexpected("Reading the conversation's id failed.", error)
        value = values.get(VALUES_KEY) if isinstance(values, dict) else None
        self._hold(conversation_id, value)
        self._changed()

    def _open_id(self) -> str | None:
        """It depends on nothing, so that no event has to flush for it."""
        with reactive.isolate():
            return _checked(self._read_id())

    def _status(self, conversation_id: str | None) -> Status:
        if conversation_id is None:
            return Status(None, problem=self._save_problem if self._held_id is None else None)
        access = self._gate.to_read(conversation_id)
        if not access.saved:
            return Status(conversation_id, None, None, None, None, REFUSED)
        items = self._saved(conversation_id, access.scope)
        settled = [item for item in items if item.outline.outcome.settled]
        archive = self._held(conversation_id)
        faults = (self._save_problem, self._read_problem) if archive is self._archive else ()
        return Status(
            conversation_id,
            saved=len(settled),
            running=len(items) - len(settled),
            without_transcript=sum(not item.has_transcript for item in settled),
            left_out=archive.left_out(access.scope),
            problem=" ".join(filter(None, [*archive.problems(access.scope), *faults])) or None,
        )

    def _view(self, *, records: bool = True) -> View:
        """Saved and live records of all branches, for the panel. It depends on no event."""
        if (conversation_id := self._open_id()) is None:
            return View(None, Access(self._lead.delegation_disclosure))
        view = View(conversation_id, access := self._gate.to_read(conversation_id, live=True))
        if records and access.saved:
            view.sources.update(
                {item.id: item for item in self._saved(conversation_id, access.scope)}
            )
        if records and access.live:
            view.sources.update({live.id: live for live in self._lead._ledger.of(conversation_id)})
        return view

    def _on_branch(self, view: View) -> dict[str, DelegationRecord]:
        """Unredacted, and with no transcripts."""
        branch = self._lead._branch()
        stubs = (view.unredacted(key, transcript=False) for key in view.sources)
        return {stub.delegation_id: stub for stub in stubs if stub.anchor in branch}

    def _move(self, old_id: str, new_id: str) -> None:
        """The open conversation goes on as a copy, under a new id."""
        self._held(old_id).move(old_id, new_id)
        self._held_id = self._lead.conversation_id = new_id
        self._lead._ledger.move(old_id, new_id)
        self._changed()

    def _save(self, conversation_id: str) -> str | None:
        """Add what is new to the archive, and return the problem if there was one."""
        if self._held(conversation_id) is not self._archive:
            self._hold(conversation_id, None)  # New chat and Delete call no `on_restore`.
        if (access := self._gate.to_save(conversation_id)) is None:
            return "The last save added no subagents: the disclosure policy refused it."
        finished = self._archive.finished()
        records, withheld, problem = [], [], None
        for live in self._lead._ledger.of(conversation_id):
            if live.id not in finished:
                try:
                    records.append(
                        redacted(access.policy, live.record(stub=True), access.requester)
                    )
                except RedactionFault as fault:
                    withheld.append(live.id)
                    problem = f"Some subagents were not saved: {fault}."
        self._archive.add(
            access.scope,
            records,
            withheld=withheld,
            max_bytes=self._max_bytes,
            max_record_bytes=access.policy.max_bytes,
        )
        return problem

    def _find_saved(self, delegation_id: str) -> DelegationRecord | None:
        """For the lead's model, so it is the policy for saves that decides."""
        with reactive.isolate():
            conversation_id = self._open_id()
            access = self._gate.to_save(conversation_id) if conversation_id else None
        items = (
            self._held(conversation_id).items(access.scope) if conversation_id and access else []
        )
        return next((as_interrupted(i).record for i in items if i.id == delegation_id), None)

    def _watched(self) -> object:
        with reactive.isolate():
            conversation_id = self._open_id()
            return conversation_id and self._gate.to_read(conversation_id, live=True)

    def _saved(self, conversation_id: str, scope: Scope) -> list[Encoded]:
        ours = {delegation.id for delegation in self._lead._ledger.of(conversation_id)}
        saved = {item.id: item for item in self._held(conversation_id).items(scope)}
        others = self._current([saved[key] for key in saved if key not in ours], scope)
        saved |= {item.id: item for item in others if item.id not in ours}
        return list(saved.values())

    def _held(self, conversation_id: str) -> Archive:
        """The archive of `conversation_id`, or an empty one."""
        if self._held_id is None and self._archive.scopes_of(conversation_id):
            self._held_id = conversation_id  # The app restored first, and set the id after.
        return self._archive if conversation_id == self._held_id else Archive()

    def _hold(self, conversation_id: str | None, value: object) -> None:
        if conversation_id != self._held_id:
            self._lead._ledger.release(self._archive.finished())
        self._held_id = conversation_id
        self._archive = Archive(value, after=self._archive)
        self._save_problem = self._read_problem = None

    def _changed(self) -> None:
        if self._updater:
            self._updater.wake()


def check_arguments(
    lead: object, requester: object, max_bytes: object, save_disclosure: object
) -> None:
    if not isinstance(lead, LeadAgent):
        raise TypeError(f"lead must be a LeadAgent, not {type(lead).__name__}.")
    check_function("requester", requester, arguments=0)
    check_max_bytes(max_bytes)
    if not isinstance(save_disclosure, DelegationDisclosure | None):
        raise TypeError("save_disclosure must be a DelegationDisclosure.")


def _checked(conversation_id: object) -> str | None:
    if not isinstance(conversation_id, str | None):
        raise TypeError(f"conversation_id must return a string or None, not {conversation_id!r}.")
    return conversation_id or None


def _check_chat(chat: object, lead: LeadAgent, conversation_id: object) -> None:
    if not isinstance(chat, Chat):
        raise TypeError(f"chat must be a shinychat Chat, not {type(chat).__name__}.")
    if conversation_id is not None:
        raise ValueError("conversation_id is only for use without chat, which knows its own.")
    if chat.client is None or chat.client.value is not lead:
        raise ValueError("chat must have lead as its client: Chat(id, client=lead).")
    session = get_current_session()
    if session and not session.is_stub_session() and not has_history(chat):
        raise ValueError("chat must have history enabled.")
