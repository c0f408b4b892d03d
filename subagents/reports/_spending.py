"""What a conversation has spent: the one sum that the chat, the panel and every export give."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from chatlas import Turn
from shinychat.types import ConversationRecord

from ..agents import lead_usage_in
from ..conversations import title_usage_in
from ..records import DelegationRecord, Usage
from ..runtime import Branch, total
from ._words import spent, totals_line


@dataclass(frozen=True)
class Spending:
    records: Sequence[DelegationRecord]  # of all branches
    branch: Branch
    lead: Usage  # on the open branch
    lead_elsewhere: Usage

    @cached_property
    def whole(self) -> Usage:
        return total([self.lead, self.lead_elsewhere, *(each.usage for each in self.records)])

    @cached_property
    def on_branch(self) -> Usage:
        here = (each.usage for each in self.records if each.anchor in self.branch)
        return total([self.lead, *here])

    @property
    def line(self) -> str:
        line = totals_line(self.records, total([self.lead, self.lead_elsewhere]))
        if self.on_branch.total_tokens == self.whole.total_tokens:
            return line
        return f"{line}. The open branch's share: {spent(self.on_branch)}"


class LeadElsewhere:
    """What the lead has used outside the open branch: on others, and for a title."""

    def __init__(self) -> None:
        self._by_node: dict[tuple[str, str], Usage] = {}  # A stored turn never changes.

    def usage_in(self, record: ConversationRecord | None) -> Usage:
        if record is None:
            return Usage()
        on_branch = set(record.path_node_ids())
        known, self._by_node = self._by_node, {}
        for name in record.nodes.keys() - on_branch:
            turns = (turn for turn in record.nodes[name].turns if turn.get("role") == "assistant")
            key = record.id, name
            self._by_node[key] = known.get(key) or lead_usage_in(map(Turn.model_validate, turns))
        return total([title_usage_in(record), *self._by_node.values()])
