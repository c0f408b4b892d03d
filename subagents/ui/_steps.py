"""Transcript entries as messages for a `SafeChat`, which cleans them."""

import json
from collections.abc import Iterator
from html import escape
from typing import Any

from chatlas import ContentToolRequest, ContentToolResult
from htmltools import HTML, Tag, TagList, tags
from shinychat.types import ChatMessage, ToolResultDisplay

from ..history import delegation_card
from ..markup import safe_markdown
from ..records import Card, DelegationRecord, Entry, Gap, Message, Thinking, ToolCall, clip
from ..reports import (
    MAX_SHOWN_CHARS,
    UNFINISHED_CALL,
    card_body,
    decision_note,
    files,
    gap,
    label_of,
    note,
    opener,
    verbatim,
)
from ..runtime import is_unfinished

MAX_LIVE_CHARS = 4_000


def finished_entries(record: DelegationRecord) -> tuple[Entry, ...]:
    """The transcript as far as it can no longer change."""
    entries = record.transcript
    if record.outcome.settled:
        return entries
    for index, entry in enumerate(entries):
        own = isinstance(entry, Thinking) or getattr(entry, "role", None) == "assistant"
        writing = own and index == len(entries) - 1 and record.outcome.status == "running"
        if writing or is_unfinished(entry):
            return entries[:index]
    return entries


def now(record: DelegationRecord, start: int) -> str:
    """What a running subagent is doing, from entry `start` on, as clean HTML."""
    rest = record.transcript[start:]
    calls = [e.name for e in rest if isinstance(e, ToolCall) and is_unfinished(e)]
    if calls:
        verb = "Waiting for approval to call" if record.outcome.status == "waiting" else "Calling"
        return str(note(clip(f"{verb} {', '.join(dict.fromkeys(calls))} …", MAX_LIVE_CHARS)))
    text = "".join(entry.text for entry in rest if isinstance(entry, Message | Thinking))
    if len(text) > MAX_LIVE_CHARS:  # Markdown cannot be read from its middle.
        return str(TagList(note("The latest of a long text:"), verbatim(text[-MAX_LIVE_CHARS:])))
    return safe_markdown(text)


def messages(entries: tuple[Entry, ...], start: int, *, opened: int) -> list[Any]:
    """`start` is the first entry's index in its transcript, and `opened` that of one to unfold."""
    numbered = enumerate(entries, start)
    return [m for index, entry in numbered for m in _messages(entry, index, index == opened)]


def _messages(entry: Entry, index: int, opened: bool) -> Iterator[Any]:
    yield ChatMessage(Tag("subagent-step", data_part=str(index)))
    match entry:
        case Gap():
            yield ChatMessage(note(gap(entry.entries)))
            return
        case ToolCall():
            yield _tool_card(entry, index, opened)
            started = None if entry.error else entry.delegation_id
            after = TagList(
                delegation_card(started) if started else None,
                opener(str(index), whole_text(entry), entry.reference, MAX_SHOWN_CHARS),
                decision_note(entry),
            )
        case Message(role="user"):
            words = label_of(entry)
            label = words and note(words)
            body = tags.div(label, verbatim(entry.text[:MAX_SHOWN_CHARS]), files(entry.files))
            yield ChatMessage(body, role="user")
            after = TagList(opener(str(index), entry.text, None, MAX_SHOWN_CHARS))
        case Message():
            yield ChatMessage(entry.text[:MAX_SHOWN_CHARS])
            after = TagList(
                files(entry.files), opener(str(index), entry.text, None, MAX_SHOWN_CHARS)
            )
        case Thinking():
            thought = HTML(safe_markdown(entry.text[:MAX_SHOWN_CHARS]))
            yield ChatMessage(tags.details(tags.summary("Reasoning"), thought, open=opened))
            after = TagList(opener(str(index), entry.text, None, MAX_SHOWN_CHARS))
    if after:
        yield ChatMessage(after)


def whole_text(entry: Entry) -> str:
    """What an entry's opener shows, unless the entry refers to a large result."""
    if not isinstance(entry, ToolCall):
        return "" if isinstance(entry, Gap) else entry.text
    return long_arguments(entry) + (entry.result or "")


def long_arguments(call: ToolCall) -> str:
    """Those that its card cuts short, to go before the result."""
    return f"{call.arguments}\n\n" if len(call.arguments) > MAX_SHOWN_CHARS else ""


def _tool_card(call: ToolCall, index: int, opened: bool) -> ContentToolResult:
    request = ContentToolRequest(id=f"step-{index}", name=call.name, arguments=_arguments(call))
    error = UNFINISHED_CALL if is_unfinished(call) else call.error
    card = call.card or Card()
    result = clip(call.result or "", MAX_SHOWN_CHARS)
    text = card.text and clip(card.text, MAX_SHOWN_CHARS)
    body = card_body(call)
    pictures = tuple(file for file in call.files if not file.sha256)  # The others are above.
    if pictures:
        body = tags.div(body or tags.p(text or result), files(pictures))
    display = ToolResultDisplay(
        title=card.title or escape(call.name),
        label=card.label,
        value_preview=card.value_preview,
        icon=card.icon and HTML(card.icon),
        html=body,
        text=text,
        footer=card.footer and HTML(card.footer),
        open=opened or card.open or bool(pictures),
    )
    return ContentToolResult(
        value=result,
        error=None if error is None else Exception(error),
        request=request,
        extra={"display": display},
    )


def _arguments(call: ToolCall) -> object:
    text = clip(call.arguments, MAX_SHOWN_CHARS)
    try:
        arguments = json.loads(text)
    except (ValueError, RecursionError):
        return text
    # shinychat refuses an intent that is not text.
    if isinstance(arguments, dict) and not isinstance(arguments.get("_intent", ""), str):
        return text
    return arguments
