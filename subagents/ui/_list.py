"""The panel's list. It holds no transcripts, and only the rows that changed are sent."""

import time
from collections import defaultdict
from typing import Any, NamedTuple

from shiny import Session, reactive

from ..agents import no_price_warning, replies_in
from ..history import SubagentHistory, View
from ..records import DelegationRecord
from ..records._text import clip
from ..runtime import failed_calls, reply_key, total
from . import _words
from ._feed import Feed
from ._messages import post
from ._texts import MAX_QUERY_CHARS, search
from ._tree import Node, forest, walk

ROW_TEXT_CHARS = 200

Fields = dict[str, Any]


class _Item(NamedTuple):
    source: DelegationRecord  # what was read, to tell whether it has changed
    record: DelegationRecord | None
    row: Fields
    problem: str | None


class ListFeed(Feed):
    def __init__(self, session: Session, conversation: SubagentHistory) -> None:
        self._query = ""
        self._items: dict[str, _Item] = {}
        self._sent: dict[str, dict[str, Fields]] = {"rows": {}, "groups": {}}
        self._state: Fields = {}
        super().__init__(session, conversation)
        conversation._lead._ledger.readers.append(lambda _: self.wake() if self._query else None)

    def search(self, query: str) -> None:
        self._query = query[:MAX_QUERY_CHARS].strip()
        self.forget()
        self.wake()

    def forget(self) -> None:
        self._items = {}

    async def update(self, view: View) -> None:
        query = self._query
        items = await self._read(view, query)
        roots = forest(item.record for item in items.values() if item.record)
        grouped: dict[str, list[Node]] = defaultdict(list)
        for root in roots:
            grouped[reply_key(root.record.anchor)].append(root)
        rows = {
            node.record.delegation_id: items[node.record.delegation_id].row
            | {"group": key, "depth": node.depth, "subtree": _words.subtree_line(node)}
            for key, members in grouped.items()
            for node in walk(members)
        }

        lead = self.conversation._lead
        replies = {reply.key: reply for reply in replies_in(lead.get_turns())} if roots else {}
        usages = {key: reply.usage for key, reply in replies.items()}
        if running := lead._ledger.reply:
            usages[reply_key(running.tree.anchor)] = running.usage
        groups = {
            key: {
                "title": clip(replies[key].question, ROW_TEXT_CHARS)
                if key in replies
                else _words.FROM_CODE,
                "totals": _words.totals_line(members, usages.get(key, total([]))),
            }
            for key, members in grouped.items()
        }
        with reactive.isolate():
            notes = _words.status_notes(self.conversation._status(view.conversation_id))
        notes += dict.fromkeys(item.problem for item in items.values() if item.problem)
        unpriced = lead._unpriced()
        state = {
            "totals": _words.totals_line(roots, total(usages.values())) if roots else None,
            "notes": notes,
            "warning": no_price_warning(unpriced) if unpriced else "",
            "query": query,
            "unstarted": [
                key
                for key in failed_calls(lead.get_turns())
                if view.access.saved and key not in view.sources
            ],
            "memory": lead.memory is not None,
        }
        await self._send(state, rows=rows, groups=groups)

    async def _read(self, view: View, query: str) -> dict[str, _Item]:
        known, shown = self._items, self.conversation._on_branch(view)
        stale = {
            key: (stub, view.unredacted(key, transcript=bool(query)))
            for key, stub in shown.items()
            if key not in known
            or not (known[key].source is stub or known[key].source == stub)
            or (query and view.running(key))  # Its text grows, and its stub stays the same.
        }
        fresh = {}
        if stale:
            fresh = await self.off_loop(
                view, lambda: {key: _item(view, *pair, query) for key, pair in stale.items()}
            )
        items = {key: fresh.get(key) or known[key] for key in shown}
        if self._items is known:  # Otherwise the query has changed meanwhile.
            self._items = items
        return items

    async def _send(self, state: Fields, **now: dict[str, Fields]) -> None:
        changes: dict[str, dict[str, Fields | None]] = {}
        for kind, new in now.items():
            old = self._sent[kind]
            changes[kind] = dict.fromkeys(old.keys() - new.keys())
            changes[kind] |= {key: fields for key, fields in new.items() if old.get(key) != fields}
        if state != self._state or any(changes.values()):
            self._state, self._sent = state, now
            await post(self.session, "subagents-list", now=time.time(), **state, **changes)


def _item(view: View, stub: DelegationRecord, source: DelegationRecord, query: str) -> _Item:
    reading = view.read(source, transcript=bool(query))
    if not reading.records:
        return _Item(stub, None, {}, reading.problem)
    (record,) = reading.records
    status = record.outcome.status
    row = {
        "parent": record.parent_id,
        "agent": record.agent,
        "task": clip(record.task, ROW_TEXT_CHARS),
        "status": status,
        "mark": _words.MARKS[status],
        "label": _words.status_label(status),
        "live": not record.outcome.settled,
        "start": record.started_at.timestamp(),
        "end": record.ended_at and record.ended_at.timestamp(),
        "duration": _words.duration(record),
        "spent": _words.spent(record.usage),
        "match": search(record, query) if query else None,
    }
    return _Item(stub, record.model_copy(update={"transcript": ()}), row, reading.problem)
