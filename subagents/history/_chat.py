"""The one call that a Shiny server function needs."""

import functools
from collections.abc import Callable
from typing import Any, Literal, get_args

from shiny.session import require_active_session
from shinychat.types import ConversationStore, HistoryOptions

from .._stores import HasTables, tables_of
from ..agents import LeadAgent, Memory, dispatcher_of
from ..conversations import (
    DEFAULT_MAX_BYTES,
    DailyAllowance,
    DailyLimits,
    ResultsPlace,
    open_results,
)
from ..records import DelegationDisclosure, check_function, note_secret
from ._attachments import Attachments
from ._guarded_chat import GuardedChat
from ._history import SubagentHistory, check_arguments, subagent_chat_history, tab_of
from ._outbox import queue_messages
from ._owner import on_connect, owner_of, user_of
from ._page_updater import anywhere
from ._shinychat import StoreName, flush_only_with_news, named_store, spare_shiny_reading_source
from ._start import Start
from ._tab_store import TabStore
from ._titles import model_title
from ._wiring import wire

# Sessions have to share a store object to know of each other's writes.
_shared_store = functools.cache(named_store)


def subagent_chat(
    id: str = "chat",
    *,
    lead: LeadAgent,
    requester: Callable[[], Any],
    store: ConversationStore | StoreName = "file",
    owner: str | Callable[[], str | None] | None = None,
    greeting: Any = None,
    trust_ui: bool = False,
    model_titles: bool = False,
    restore_mode: Literal["url", "browser", "none"] = "url",
    max_store_mb: float | None = None,
    max_bytes: int = DEFAULT_MAX_BYTES,
    save_disclosure: DelegationDisclosure | None = None,
    keep_running: bool = False,
    daily_limits: DailyLimits | None = None,
    results: ResultsPlace | None = None,
) -> SubagentHistory:
    """Make a shinychat Chat for `lead`, with its subagents saved as they work.

    Stop, a closed tab, a switch in mid-reply and a second tab all lose nothing. The result
    is that of `subagent_chat_history`, and its `.chat` is the Chat.

    Args:
        id: The chat's id in the page.
        lead, requester, max_bytes, save_disclosure: As for `subagent_chat_history`.
        store: Any shinychat store, or "file" or "memory" for one of shinychat's own.
        owner: Whose history this is. By default the signed-in user on Posit Connect, and
            anywhere else the browser. A function returns None for a visitor who is not signed in.
        greeting: As for shinychat's Chat.
        trust_ui: Leave the HTML of tool cards, and of tags that your code appends, uncleaned.
            Text is always cleaned.
        model_titles: Have the model title a conversation, in a request that counts in its total.
        restore_mode: As for shinychat. Only "url" reopens a first reply that was cut off.
        max_store_mb: Past this, an owner's oldest conversations are deleted, and the user is
            told. By default nothing is ever deleted.
        keep_running: Let a reply go on when its tab closes or opens another conversation, and
            let all its tabs follow it. Your tools must then work without their session.
        daily_limits: What each owner may use in a day. It needs a store from `open_store`.
        results: A folder or a store for large results, if `store` is not from `open_store`.

    Example:
        >>> saved = subagent_chat("chat", lead=lead, requester=lambda: user, store=store)
    """
    check_arguments(lead, requester, max_bytes, save_disclosure)
    if not isinstance(owner, str | None):
        check_function("owner", owner, arguments=0)
    if restore_mode not in ("url", "browser", "none"):
        raise ValueError(f'restore_mode must be "url", "browser" or "none", not {restore_mode!r}.')
    if max_store_mb is not None and not max_store_mb > 0:
        raise ValueError(f"max_store_mb must be above 0, or None, not {max_store_mb!r}.")
    if not isinstance(keep_running, bool):
        raise TypeError(f"keep_running must be True or False, not {keep_running!r}.")
    if not isinstance(store, ConversationStore):
        if store not in get_args(StoreName):
            raise TypeError('store must be a ConversationStore, "memory" or "file".')
        store = _shared_store(store)
    if isinstance(store, HasTables):
        if results is not None:
            raise ValueError("Leave out results: a store from open_store() keeps them itself.")
        note_secret("password", tables_of(store).password)
    session = require_active_session(None)
    spare_shiny_reading_source()
    flush_only_with_news(session.root_scope())
    queue_messages(session)

    def whose() -> str:
        if owner is None:
            return owner_of(session, id, user_of(session) if on_connect() else None)
        found = owner() if callable(owner) else owner
        if found is None:
            return owner_of(session, id, None)
        if not isinstance(found, str) or not found:
            raise ValueError(f"owner must be a name, not {found!r}.")
        return found

    async def title(_: object) -> Any:
        return await model_title(tab_of(history))

    tab_store = TabStore(store, lead, keep_running=keep_running)
    if daily_limits is not None:
        dispatcher_of(lead).allowance = DailyAllowance(store, lambda: anywhere(whose), daily_limits)
    start = Start(session, id, tab_store, whose, restore_mode)
    options = HistoryOptions(
        restore_mode=restore_mode,
        store=tab_store,
        scope=start,
        title=title if model_titles else None,
        max_store_mb=None,  # Its own way would delete everything for one large conversation.
    )
    chat = GuardedChat(id, client=lead, history=options, greeting=greeting, trust_ui=trust_ui)
    history = subagent_chat_history(
        chat, lead=lead, requester=requester, max_bytes=max_bytes, save_disclosure=save_disclosure
    )
    if lead.memory is None and isinstance(store, HasTables):
        lead.memory = Memory(store, tab_store.owner)
    tab = tab_of(history)
    tab.keeps_running = keep_running
    tab.results = tab_store.results = open_results(results)
    tab.has_tables = isinstance(store, HasTables)
    tab.attachments = Attachments(chat, tab.dispatcher.uploads, stores_files=tab.has_tables)
    wire(session, id, chat, tab, tab_store, start, max_store_mb)
    return history
