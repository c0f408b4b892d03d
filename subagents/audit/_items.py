"""What can be found and counted in a conversation: its records, and the messages of its chat.

A message is given the form of a record, so that the two are indexed and searched as one.
"""

from collections.abc import Iterator
from contextlib import suppress

from chatlas import Turn
from pydantic import ValidationError
from shinychat.types import ConversationRecord

from ..agents import lead_usage_in
from ..conversations import node_key, times_in
from ..records import Approval, DelegationRecord, Entry, Message, Outcome, ToolCall, Usage
from ..reports import entries_of_chat, texts_in
from ..runtime import LEAD
from ._words import tag

DECIDED = tag("call", "decided")
_NO_TASK = Message(role="user", text="")


def is_message(item: DelegationRecord) -> bool:
    return item.anchor == LEAD


def lead_model_of(stored: ConversationRecord) -> str:
    return "/".join(filter(None, map(stored.client_info.get, ("provider", "model"))))


def messages_in(stored: ConversationRecord, names: list[str]) -> Iterator[DelegationRecord]:
    """Those of these nodes. An older release kept no times, so its messages have the latest."""
    times = times_in(stored)
    for name in names:
        entries: list[Entry] = []
        usage = Usage()
        with suppress(ValidationError):  # Another client's turns, which no lead can open.
            turns = [Turn.model_validate(turn) for turn in stored.nodes[name].turns]
            entries, usage = entries_of_chat(turns), lead_usage_in(turns)
        yield DelegationRecord(
            delegation_id=node_key(name),
            anchor=LEAD,
            agent=LEAD,
            task="",
            model=lead_model_of(stored),
            started_at=(times.get(name) or stored.updated_at).astimezone(),
            outcome=Outcome(status="completed"),
            usage=usage,
            transcript=(_NO_TASK, *entries),
        )


def texts_of(item: DelegationRecord) -> list[tuple[int, str]]:
    """Each with its step."""
    return [(step, text) for step, text in texts_in(item) if step or not is_message(item)]


def decisions_in(item: DelegationRecord) -> list[tuple[int, ToolCall, Approval]]:
    calls = ((n, entry) for n, entry in enumerate(item.transcript) if isinstance(entry, ToolCall))
    return [(step, call, call.approval) for step, call in calls if call.approval]


def tags_of(item: DelegationRecord) -> set[str]:
    """What the filters choose by."""
    tags = {tag("agent", item.agent), tag("model", item.model or "")}
    tags |= {tag("tool", entry.name) for entry in item.transcript if isinstance(entry, ToolCall)}
    if not is_message(item):
        tags.add(tag("status", item.outcome.status))
    if decisions_in(item):
        tags.add(DECIDED)
    return tags
