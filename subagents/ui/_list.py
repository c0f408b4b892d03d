"""The panel's list. It holds no transcripts, and only the rows that changed are sent."""

import time
from typing import NamedTuple

from shiny import Session, ui

from ..agents import no_price_warning
from ..conversations import Reader, Reading, Unread, large_results
from ..files import listing_of
from ..history import Tab, open_record
from ..markup import safe_markdown
from ..records import DelegationRecord, clip
from ..reports import (
    MARKS,
    MAX_QUERY_CHARS,
    MAX_SHOWN_CHARS,
    LeadElsewhere,
    Spending,
    duration,
    kind_of,
    note,
    search,
    spent,
    status_label,
    status_notes,
    worked_seconds,
)
from ..runtime import reply_key, total
from ._feed import Feed
from ._groups import ROW_TEXT_CHARS, Fields, Group, Replies, groups_of
from ._messages import post

ANNOUNCE_SECONDS = 10

UNSEARCHED = "Of some large results, only the start could be searched."


class _Item(NamedTuple):
    outline: Unread  # what was read, to tell whether it has changed
    record: DelegationRecord | None
    row: Fields
    problems: list[str]


class ListFeed(Feed):
    def __init__(self, session: Session, tab: Tab) -> None:
        self._query = ""
        self._items: dict[str, _Item] = {}
        self._sent: dict[str, dict[str, Fields]] = {"rows": {}, "groups": {}}
        self._state: Fields = {}
        self._elsewhere = LeadElsewhere()
        self._replies = Replies()
        self._groups: dict[str, Group] = {}
        super().__init__(session, tab)
        tab.dispatcher.text_listeners.append(lambda _: self.wake() if self._query else None)

    def search(self, query: str) -> None:
        self._query = query[:MAX_QUERY_CHARS].strip()
        self.forget()
        self.wake()

    def forget(self) -> None:
        self._items = {}

    async def update(self, reader: Reader) -> None:
        query = self._query
        items = await self._read(reader, query)
        records = [item.record for item in items.values() if item.record]
        lead, running, replies = self.tab.lead, self.tab.work.reply, self._replies
        replies.follow(lead.get_turns(), running.tree.anchor if running else None)
        branch = replies.branch
        usages = {key: reply.usage for key, reply in replies.by_key.items()}
        if running:
            usages[reply_key(running.tree.anchor)] = running.usage
        members = [(item.record, item.row) for item in items.values() if item.record]
        self._groups = groups_of(members, replies, usages, self._groups)
        rows = {key: row for group in self._groups.values() for key, row in group.rows.items()}
        groups = {key: {"title": g.title, "totals": g.totals} for key, g in self._groups.items()}

        notes = status_notes(reader.status())
        notes += dict.fromkeys(problem for item in items.values() for problem in item.problems)
        unpriced = self.tab.dispatcher.unpriced()
        stored = open_record(self.tab.chat) if self.tab.chat else None
        elsewhere = self._elsewhere.usage_in(stored)
        spending = Spending(records, branch, total(usages.values()), elsewhere)
        # Without the subagents, it would pass for the whole.
        has_total = (reader.access.saved or reader.access.live) and (records or usages)
        state = {
            "totals": spending.line if has_total else None,
            "spent": spent(spending.whole) if has_total and spending.whole.total_tokens else "",
            "notes": notes,
            "warning": no_price_warning(unpriced) if unpriced else "",
            "query": query,
            "unstarted": [
                key
                for reply in replies.by_key.values()
                for key in reply.failed_calls
                if reader.access.saved and key not in reader.ids
            ],
            "elsewhere": [each.delegation_id for each in records if each.anchor not in branch],
            "conversation": reader.conversation_id,
            "memory": lead.memory is not None,
        }
        self._announce(rows)
        await self._send(state, rows=rows, groups=groups)

    async def _read(self, reader: Reader, query: str) -> dict[str, _Item]:
        known = self._items

        def is_stale(key: str) -> bool:
            if key not in known or not reader.still_has(key, known[key].outline):
                return True
            # A running one's text grows while its outline stays the same.
            return bool(query) and reader.is_running(key)

        shown = {key: reader.pick(key, transcript=False) for key in filter(is_stale, reader.ids)}
        stale = {key: reader.pick(key, transcript=bool(query)) for key in shown}
        fresh = {}
        if stale:
            readings = await self.off_loop(reader, lambda: {k: stale[k].read() for k in stale})
            records = [record for reading in readings.values() for record in reading.records]
            searched = await reader.with_large_results(records) if query else records
            whole = {record.delegation_id: record for record in searched}
            fresh = await self.off_loop(
                reader,
                lambda: {k: _item(shown[k], readings[k], whole.get(k), query) for k in stale},
            )
        items = {key: fresh.get(key) or known[key] for key in reader.ids}
        if self._items is known:  # Otherwise the query has changed meanwhile.
            self._items = items
        return items

    def _announce(self, rows: dict[str, Fields]) -> None:
        """A report's card may be far up in the chat by now."""
        for key, row in rows.items():
            before = self._sent["rows"].get(key)
            if before and before["live"] and row["background"] and not row["live"]:
                news = f"Background work by {row['agent']}: {row['label'].lower()}."
                ui.notification_show(news, duration=ANNOUNCE_SECONDS, session=self.session)

    async def _send(self, state: Fields, **now: dict[str, Fields]) -> None:
        changes: dict[str, dict[str, Fields | None]] = {}
        for kind, new in now.items():
            old = self._sent[kind]
            changes[kind] = dict.fromkeys(old.keys() - new.keys())
            changes[kind] |= {key: fields for key, fields in new.items() if old.get(key) != fields}
        if state != self._state or any(changes.values()):
            self._state, self._sent = state, now
            await post(self.session, "subagents-list", now=time.time(), **state, **changes)


def _item(outline: Unread, reading: Reading, whole: DelegationRecord | None, query: str) -> _Item:
    if whole is None:
        return _Item(outline, None, {}, reading.problems)
    (record,) = reading.records
    status = record.outcome.status
    row = {
        "parent": record.parent_id,
        "agent": record.agent,
        "task": clip(record.task, ROW_TEXT_CHARS),
        "status": status,
        "mark": MARKS[status],
        "label": status_label(status),
        "live": not record.outcome.settled,
        "start": record.started_at.timestamp(),
        "end": record.ended_at and record.ended_at.timestamp(),
        "duration": duration(record),
        "spent": spent(record.usage),
        "error": clip(record.outcome.error or "", ROW_TEXT_CHARS),
        "seconds": worked_seconds(record),
        "cost": record.usage.cost or 0,
        "tokens": record.usage.total_tokens,
        "kind": kind_of(record),
        "report": _report_of(record),
        "background": record.background,
        "files": [listing_of(file) for file in record.outcome.files],
        "hits": search(record, whole, query, MAX_SHOWN_CHARS) if query else [],
    }
    unsearched = [UNSEARCHED] if query and any(large_results(whole)) else []
    bare = record.model_copy(update={"transcript": ()})
    return _Item(outline, bare, row, [*reading.problems, *unsearched])


def _report_of(record: DelegationRecord) -> str | None:
    """For the chat's card, as clean HTML. No reply of the lead passes this outcome on."""
    outcome = record.outcome
    if not ((record.background or record.direct) and outcome.settled):
        return None
    answer = outcome.answer or ""
    is_cut = outcome.reference or len(answer) > MAX_SHOWN_CHARS
    notes = [outcome.error, "Open its card to read the rest." if is_cut else None]
    return safe_markdown(answer[:MAX_SHOWN_CHARS]) + "".join(str(note(n)) for n in notes if n)
