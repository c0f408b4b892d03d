"""Searches stored conversations. The index suggests, and what the requester may see decides."""

import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import UTC, datetime

from shinychat.types import ConversationPartition, ConversationRecord, ConversationStore

from .._threads import in_thread
from ..agents import LiveWork
from ..conversations import Place, Reader, node_key, registry
from ..records import DelegationRecord, Message, ToolCall, well_formed
from ._indexer import indexer_of
from ._items import is_message, messages_in
from ._query import Match, Query
from ._tables import Key, tables_in
from ._visitor import Visitor, note_looks

MAX_HITS = 1_000
INDEX_SECONDS = 3  # for which someone at a page waits for the index
SEARCH_SECONDS = 10
_CANDIDATES_AT_ONCE = 200
_KEPT_OPEN = 4  # conversations

NOT_ALL_INDEXED = "Some conversations are not indexed yet, or cannot be read, and are left out."
TOO_SLOW = "The search took too long, and stopped early. Add a word or a filter."


@dataclass(frozen=True, kw_only=True)
class Hit:
    """A delegation, or a message of the chat, in which a search found something.

    `step` is an index of the record's transcript, or 0 for its task and outcome. `snippet` is the
    text before, the text that was found, and the text after. For a message, `delegation_id` and
    `status` are None, and `question` counts the user's messages before its own on the open
    branch, or is None on another. `call` is set in a search for approvals.
    """

    owner: str
    chat_id: str
    conversation_id: str
    title: str
    delegation_id: str | None
    question: int | None
    step: int
    agent: str
    status: str | None
    at: datetime
    snippet: tuple[str, str, str]
    call: ToolCall | None


@dataclass(frozen=True)
class Found:
    """The latest `hits`, whether there are more, and `notes` on what could not be searched."""

    hits: list[Hit]
    has_more: bool
    notes: list[str]


async def search(
    store: ConversationStore,
    visitor: Visitor,
    query: Query,
    *,
    limit: int,
    chat_id: str | None = None,
    is_patient: bool = False,
) -> Found:
    """Nothing of what is withheld shows in the result, not even that there is more."""
    if isinstance(limit, bool) or not isinstance(limit, int) or not 0 < limit <= MAX_HITS:
        raise ValueError(f"The limit must be from 1 to {MAX_HITS:,}.")
    is_whole = await indexer_of(store).catch_up(query.owner, None if is_patient else INDEX_SECONDS)
    notes = [] if is_whole else [NOT_ALL_INDEXED]
    deadline = time.monotonic() + SEARCH_SECONDS
    shelf = _Shelf(store, visitor, await tables_in(store).get_leases())
    hits: list[Hit] = []
    async for key, item in _candidates(store, query):
        if chat_id in (None, key[0].chat_id) and visitor.may_open(key):
            hits += await shelf.hits_in(key, item, query)
        if len(hits) > limit:
            break
        if time.monotonic() > deadline and not is_patient:
            notes.append(TOO_SLOW)
            break
    seen = [(_key_of(hit), hit.delegation_id) for hit in hits[:limit]]
    await note_looks(store, visitor.name, "found", seen)
    return Found(hits[:limit], len(hits) > limit, notes)


async def _candidates(store: ConversationStore, query: Query) -> AsyncIterator[tuple[Key, str]]:
    index, before = tables_in(store).index, None
    while True:
        found = await index.candidates(
            query.for_index(),
            owner=query.owner,
            period=query.period,
            before=before,
            count=_CANDIDATES_AT_ONCE,
        )
        for key, item, _ in found:
            yield key, item
        if len(found) < _CANDIDATES_AT_ONCE:
            return
        *_, before = found[-1]


class _Shelf:
    """The conversations that were last read, since hits come in runs from one."""

    def __init__(self, store: ConversationStore, visitor: Visitor, leases: set[str]) -> None:
        self._store = store
        self._leases = leases
        self._visitor = visitor
        self._open: dict[Key, tuple[ConversationRecord, Reader]] = {}

    async def hits_in(self, key: Key, item_key: str, query: Query) -> list[Hit]:
        if key not in self._open:
            conversation = registry.open(Place(self._store, key[0]), key[1], LiveWork())
            await conversation.glance(self._leases)
            if conversation.record is None:
                return []
            if len(self._open) == _KEPT_OPEN:
                del self._open[next(iter(self._open))]
            self._open[key] = conversation.record, self._visitor.reader(conversation)
        stored, reader = self._open[key]
        record = await reader.read_one(item_key)
        records = await reader.with_large_results([record] if record else [])

        def hits() -> list[Hit]:
            names = [name for name in stored.nodes if node_key(name) == item_key]
            items = [*records, *messages_in(stored, names)]
            return [_hit(key, stored, item, m) for item in items for m in query.matches_in(item)]

        return await in_thread(hits)


def _hit(key: Key, stored: ConversationRecord, item: DelegationRecord, match: Match) -> Hit:
    in_chat = is_message(item)
    entry = item.transcript[match.step] if in_chat else None
    is_question = match.step and isinstance(entry, Message) and entry.role == "user"
    return Hit(
        owner=key[0].scope,
        chat_id=key[0].chat_id,
        conversation_id=key[1],
        title=well_formed(stored.title),
        delegation_id=None if in_chat else item.delegation_id,
        question=_questions_before(stored, item.delegation_id) if in_chat else None,
        step=0 if in_chat else match.step,
        agent="user" if is_question else item.agent,
        status=None if in_chat else item.outcome.status,
        at=item.started_at.astimezone(UTC),
        snippet=match.snippet,
        call=match.call,
    )


def _questions_before(stored: ConversationRecord, key: str) -> int | None:
    count = 0
    for name in stored.path_node_ids():
        count += any(turn.get("role") == "user" for turn in stored.nodes[name].turns[:1])
        if node_key(name) == key:
            return max(0, count - 1)
    return None


def _key_of(hit: Hit) -> Key:
    return ConversationPartition(hit.chat_id, hit.owner), hit.conversation_id
