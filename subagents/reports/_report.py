"""A conversation with its subagents, arranged for an export. Its records have passed the policy."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from chatlas import Turn

from ..agents import files_of_lead, replies_in
from ..conversations import Reader
from ..records import (
    DelegationRecord,
    Message,
    ToolCall,
    Usage,
    map_text,
    mask_secrets,
    well_formed,
)
from ..runtime import Branch, reply_key, total
from . import _words
from ._files import Exported, read_files
from ._tree import Node, forest

OTHER_BRANCHES = "On other branches of the conversation"


class Section(NamedTuple):
    title: str
    asked: bool  # whether the title is the user's message
    said: list[tuple[str | None, Message | ToolCall]]
    usage: Usage  # the lead's own
    roots: list[Node]
    attached: Sequence[str] = ()  # the names of the message's files


@dataclass(frozen=True)
class Report:
    conversation_id: str
    stored_title: str
    turns: Sequence[Turn]
    branch: Branch
    records: Sequence[DelegationRecord]
    notes: Sequence[str]
    files: Sequence[Exported] = ()  # only for a format that holds them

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
            own = grouped.pop(reply.key, [])
            yield Section(reply.question, True, said, reply.usage, own, reply.attached)
        roots = grouped.pop("", None)
        if roots:
            yield Section(_words.FROM_CODE, False, [], Usage(), roots)
        roots = [root for rest in grouped.values() for root in rest]
        if roots:
            yield Section(OTHER_BRANCHES, False, [], Usage(), roots)


class Format(NamedTuple):
    label: str  # in the panel's menu
    extension: str
    media_type: str
    write: Callable[[Report], str]
    holds_files: bool = False


async def read_report(
    reader: Reader,
    title: str,
    turns: Sequence[Turn],
    branch: Branch,
    *,
    transcripts: bool,
    files: bool = False,
) -> Report:
    notes = _words.status_notes(reader.status())
    reading = await reader.read_all(transcripts=transcripts)
    conversation_id = reader.conversation_id or ""
    notes += reading.problems
    exported = await read_files(reader, reading.records, files_of_lead(turns)) if files else []
    return Report(conversation_id, title, turns, branch, reading.records, notes, exported)
