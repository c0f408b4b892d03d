"""The list's groups, one for each reply. Only those that have changed are worked out again."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from chatlas import Turn

from ..agents import replies_in
from ..records import DelegationRecord, Usage, clip
from ..reports import FROM_CODE, failures_below, forest, subtree_line, totals_line, walk
from ..runtime import Branch, failed_calls, reply_key

ROW_TEXT_CHARS = 200

Fields = dict[str, Any]
Member = tuple[DelegationRecord, Fields]  # and its row

_NOTHING = Usage()


class _Reply(NamedTuple):
    turns: Sequence[Turn]
    title: str
    usage: Usage
    failed_calls: list[str]


class Replies:
    """What the lead's turns tell."""

    def __init__(self) -> None:
        self.by_key: dict[str, _Reply] = {}
        self.branch = Branch([], None)
        self._turns: list[Turn] = []
        self._running: str | None = None

    def follow(self, turns: list[Turn], running: str | None) -> None:
        """`running` is the anchor of the reply under way."""
        if (turns, running) == (self._turns, self._running):
            return
        self._turns, self._running = list(turns), running
        self.branch = Branch(turns, running)
        known, self.by_key = self.by_key, {}
        for reply in replies_in(turns):
            told = known.get(reply.key)
            if told is None or told.turns != reply.turns:
                title = clip(reply.question, ROW_TEXT_CHARS)
                told = _Reply(reply.turns, title, reply.usage, list(failed_calls(reply.turns)))
            self.by_key[reply.key] = told


class Group(NamedTuple):
    members: list[Member]
    title: str
    lead_usage: Usage
    rows: dict[str, Fields]
    totals: str


def groups_of(
    members: Sequence[Member],
    replies: Replies,
    usages: Mapping[str, Usage],
    known: Mapping[str, Group],
) -> dict[str, Group]:
    """Of the open branch, in start order."""
    by_reply: dict[str, list[Member]] = defaultdict(list)
    for member in sorted(members, key=lambda member: member[0].started_at):
        if member[0].anchor in replies.branch:
            by_reply[reply_key(member[0].anchor)].append(member)
    groups = {}
    for key, own in by_reply.items():
        title = replies.by_key[key].title if key in replies.by_key else FROM_CODE
        given = own, title, usages.get(key, _NOTHING)
        is_unchanged = key in known and known[key][: len(given)] == given
        groups[key] = known[key] if is_unchanged else _group(key, *given)
    return groups


def _group(key: str, members: list[Member], title: str, lead_usage: Usage) -> Group:
    records = [record for record, _ in members]
    own_rows = {record.delegation_id: row for record, row in members}
    rows = {}
    for node in walk(forest(records)):
        place = {"group": key, "depth": node.depth}
        below = {"subtree": subtree_line(node), "below": failures_below(node)}
        rows[node.record.delegation_id] = own_rows[node.record.delegation_id] | place | below
    return Group(members, title, lead_usage, rows, totals_line(records, lead_usage))
