"""`subagent_chat_history`, and the object through which an app reads its saved records."""

from collections.abc import Callable
from typing import Any

from shiny.session import get_current_session
from shinychat import Chat

from .._threads import in_thread
from ..agents import LeadAgent
from ..conversations import DEFAULT_MAX_BYTES, ResultsPlace, Status, open_results
from ..records import (
    DelegationDisclosure,
    DelegationRecord,
    File,
    Reference,
    check_function,
    check_max_bytes,
)
from ._gate import Gate
from ._reactive_tools import reactive_tools
from ._risks import warn_of_risks
from ._shinychat import before_deleting, has_history, store_of
from ._tab import Tab
from ._tab_keeping import TabKeeping


def subagent_chat_history(
    chat: Chat | None = None,
    *,
    lead: LeadAgent,
    requester: Callable[[], Any],
    max_bytes: int = DEFAULT_MAX_BYTES,
    conversation_id: Callable[[], str | None] | None = None,
    save_disclosure: DelegationDisclosure | None = None,
    results: ResultsPlace | None = None,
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
        results: A folder or a store for large results. Without one, they stay in their records.

    Example:
        >>> saved = subagent_chat_history(Chat("chat", client=lead), lead=lead, requester=me)
    """
    check_arguments(lead, requester, max_bytes, save_disclosure)
    if conversation_id is not None:
        check_function("conversation_id", conversation_id, arguments=0)
    if chat is not None:
        _check_chat(chat, lead, conversation_id)
        conversation_id = chat.history.conversation_id
        kept = store_of(chat)
        if kept:
            warn_of_risks(*kept)
    gate = Gate(lead, requester, save_disclosure)
    tab = Tab(chat, lead, gate, max_bytes, conversation_id)
    keeping = tab.dispatcher.file_store = TabKeeping(tab, tab.conversation)
    tab.results = tab.attached.results = open_results(results)
    if tab.results:
        tab.dispatcher.results = keeping
    if tab.results and chat is not None:
        before_deleting(chat, tab.results.delete)
    tab.dispatcher.around_tool = reactive_tools(get_current_session())
    history = SubagentHistory(tab)
    if chat is not None:
        chat.history.on_save(history.on_save)  # type: ignore[arg-type]
        chat.history.on_restore(history.on_restore)
    return history


class SubagentHistory:
    """What `subagent_chat_history` and `subagent_chat` return. Its reads are reactive."""

    def __init__(self, tab: Tab) -> None:
        self.chat = tab.chat
        self._tab = tab

    def conversation_id(self) -> str | None:
        """The open conversation's id, or None."""
        return self._tab.watch_open_id()

    def restored(
        self, transcript: bool = True, delegation_id: str | None = None
    ) -> list[DelegationRecord] | None:
        """The open conversation's saved records, of all depths and branches, in start order.

        It is None if nothing is saved.

        Args:
            transcript: False leaves the transcripts out, which is quicker.
            delegation_id: Gives a list of that record alone.

        Raises:
            DisclosureError: The policy refuses the requester.

        Example:
            >>> [record.agent for record in saved.restored(transcript=False) or []]
        """
        if not isinstance(transcript, bool) or not isinstance(delegation_id, str | None):
            raise TypeError("transcript must be True or False, and delegation_id a string or None.")
        return self._tab.read_saved(transcript=transcript, delegation_id=delegation_id)

    def status(self) -> Status:
        """Counts of what is saved with the open conversation, and any problem with it."""
        return self._tab.reader_of(self.conversation_id(), live=False).status()

    async def open_result(self, delegation_id: str, reference: Reference) -> str | None:
        """The whole of a large result, or None if it is no longer stored.

        Args:
            delegation_id: The record that refers to it.
            reference: That of the record's outcome, or of one of its tool calls.

        Raises:
            DisclosureError: The requester's own view of the record does not refer to it.

        Example:
            >>> await saved.open_result(record.delegation_id, record.outcome.reference)
        """
        return await self._tab.reader().open_result(delegation_id, reference)

    async def open_file(self, delegation_id: str, file: File) -> bytes | None:
        """The bytes of a file, or None if it was not kept.

        Args:
            delegation_id: A record that has it.
            file: One of that record's `outcome.files`.

        Raises:
            DisclosureError: The requester's own view of the record does not have it.

        Example:
            >>> data = await saved.open_file(record.delegation_id, record.outcome.files[0])
        """
        if not isinstance(file, File):
            raise TypeError(f"file must be one of a record's outcome.files, not {file!r}.")
        opened = await self._tab.reader().open_file(delegation_id, file.name, file.sha256)
        return await in_thread(opened.path.read_bytes) if opened else None

    def on_save(self, values: dict[str, Any]) -> dict[str, Any]:
        """Write the open conversation's records into `values`, and return it. Never raises.

        Args:
            values: What shinychat gives its `on_save` callbacks.

        Example:
            >>> values = saved.on_save({})
        """
        self._tab.save_records(values)
        return values

    def on_restore(self, values: dict[str, Any]) -> None:
        """Take the records of the conversation that has just been opened. Never raises.

        Args:
            values: What `on_save` wrote into.

        Example:
            >>> saved.on_restore(values)
        """
        self._tab.restore_records(values)


def tab_of(history: SubagentHistory) -> Tab:
    """The way in for the project's other packages. A history's own names are all public."""
    return history._tab  # noqa: SLF001


def check_arguments(
    lead: object, requester: object, max_bytes: object, save_disclosure: object
) -> None:
    if not isinstance(lead, LeadAgent):
        raise TypeError(f"lead must be a LeadAgent, not {type(lead).__name__}.")
    check_function("requester", requester, arguments=0)
    check_max_bytes(max_bytes)
    if not isinstance(save_disclosure, DelegationDisclosure | None):
        raise TypeError("save_disclosure must be a DelegationDisclosure.")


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
