"""A conversation with its subagents, arranged for an export. Its records have passed the policy."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from chatlas import Turn

from ..agents import replies_in
from ..history import large_results, with_text
from ..records import DelegationRecord, DisclosureError, Message, Reference, ToolCall, Usage
from ..records._masking import mask_secrets
from ..records._text import map_text, well_formed
from ..runtime import Branch, reply_key, total
from . import _words
from ._tree import Node, forest

# Large results past this many characters in all keep only their previews.
MAX_EXPORTED_CHARS = 32_000_000

OTHER_BRANCHES = "On other branches of the conversation"


class Section(NamedTuple):
    title: str
    asked: bool  # whether the title is the user's message
    said: list[tuple[str | None, Message | ToolCall]]
    usage: Usage  # the lead's own
    roots: list[Node]


@dataclass(frozen=True)
class Report:
    conversation_id: str
    stored_title: str
    turns: Sequence[Turn]
    branch: Branch
    records: Sequence[DelegationRecord]
    notes: Sequence[str]

    @property
    def title(self) -> str:
        return well_formed(self.stored_title) or "Conversation"

    @property
    def lead_usage(self) -> Usage:
        return total(reply.usage for reply in replies_in(self.turns))

    @property
    def totals(self) -> str:
        return _words.totals_line(forest(self.records), self.lead_usage)

    def sections(self) -> Iterator[Section]:
        grouped: dict[str | None, list[Node]] = defaultdict(list)
        for root in forest(self.records):
            anchor = root.record.anchor
            grouped[reply_key(anchor) if anchor in self.branch else None].append(root)
        for reply in replies_in(self.turns):
            # The lead's own tool calls have no record, so no policy has masked them.
            said = [
                (who, map_text(entry, mask_secrets) if isinstance(entry, ToolCall) else entry)
                for who, entry in reply.said()
            ]
            yield Section(reply.question, True, said, reply.usage, grouped.pop(reply.key, []))
        if roots := grouped.pop("", None):
            yield Section(_words.FROM_CODE, False, [], Usage(), roots)
        if roots := [root for rest in grouped.values() for root in rest]:
            yield Section(OTHER_BRANCHES, False, [], Usage(), roots)


async def with_large_results(
    records: Sequence[DelegationRecord],
    open_result: Callable[[DelegationRecord, Reference], Awaitable[str | None]],
) -> list[DelegationRecord]:
    """The records, with the whole text in place of each preview that can be opened."""
    room, filled = MAX_EXPORTED_CHARS, []
    for record in records:
        whole = record
        for reference in dict(large_results(record)):
            try:
                text = (
                    await open_result(record, reference) if reference.characters <= room else None
                )
            except DisclosureError:
                text = None
            if text:
                room -= len(text)
                whole = with_text(whole, reference, text, keep_reference=False)
        filled.append(whole)
    return filled
