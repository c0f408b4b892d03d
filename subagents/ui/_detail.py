"""Draws one record: its facts, and its transcript as shinychat messages."""

import json
from html import escape
from typing import Any

from chatlas import ContentToolRequest, ContentToolResult
from htmltools import Tag, TagChild, TagList, tags
from shinychat.types import ChatMessage, ToolResultDisplay

from ..records import Card, DelegationRecord, File, Gap, Message, Reference, Thinking, ToolCall
from ..records._models import Entry
from . import _words
from ._safe import inline_image, safe_html, safe_markdown


def facts(record: DelegationRecord) -> TagList:
    outcome = record.outcome
    answer = outcome.answer and TagList(safe_markdown(outcome.answer), _opener(outcome.reference))
    rows: dict[str, TagChild] = {
        "Task": _verbatim(record.task),
        "Outcome": " · ".join(filter(None, [_words.status_label(record), _words.duration(record)])),
        "Now": _now(record),
        "Error": outcome.error and _verbatim(outcome.error),
        "Answer" if outcome.status == "completed" else "Partial answer": answer,
        "Model": record.model,
        "Usage": _words.usage_line(record.usage),
    }
    note = _words.retention_note(record.retention)
    return TagList(
        tags.h3(record.agent),
        tags.dl([(tags.dt(name), tags.dd(value)) for name, value in rows.items() if value]),
        tags.p(note, class_="subagents-note") if note else None,
    )


def finished_entries(record: DelegationRecord) -> tuple[Entry, ...]:
    """The transcript as far as it can no longer change."""
    entries = record.transcript
    if record.outcome.settled:
        return entries
    for index, entry in enumerate(entries):
        own = isinstance(entry, Thinking) or getattr(entry, "role", None) == "assistant"
        writing = own and index == len(entries) - 1 and record.outcome.status == "running"
        if writing or _unfinished(entry):
            return entries[:index]
    return entries


def messages(entries: tuple[Entry, ...], start: int) -> list[Any]:
    """What to append to a shinychat Chat for the entries from `start` on."""
    drawn = []
    for index, entry in enumerate(entries[start:], start):
        drawn.append(_message(entry, index))
        if isinstance(entry, ToolCall) and entry.approval:
            note = _words.decision(entry.name, entry.approval)
            drawn.append(ChatMessage(tags.p(note, class_="subagents-note")))
    return drawn


def _unfinished(entry: Entry) -> bool:
    return isinstance(entry, ToolCall) and entry.result is None and entry.error is None


def _now(record: DelegationRecord) -> str:
    """What a running subagent is doing."""
    rest = record.transcript[len(finished_entries(record)) :]
    if calls := [e.name for e in rest if isinstance(e, ToolCall) and _unfinished(e)]:
        verb = "Waiting for approval to call" if record.outcome.status == "waiting" else "Calling"
        return f"{verb} {', '.join(dict.fromkeys(calls))}"
    return "".join(e.text for e in rest if isinstance(e, Message | Thinking))


def _message(entry: Entry, index: int) -> Any:
    match entry:
        case Message(role="user"):
            label = entry.steering and tags.small(_words.STEERING[entry.steering])
            body = tags.div(label, _verbatim(entry.text), _files(entry.files))
            return ChatMessage(body, role="user")
        case Message():
            return ChatMessage(tags.div(safe_markdown(entry.text), _files(entry.files)))
        case Thinking():
            return ChatMessage(tags.details(tags.summary("Reasoning"), safe_markdown(entry.text)))
        case Gap():
            cut = (
                f"{_words.count(entry.entries, 'step')} left out here, to keep within a size limit."
            )
            return ChatMessage(tags.p(cut, class_="subagents-note"))
        case ToolCall():
            return _tool_card(entry, index)


def _tool_card(call: ToolCall, index: int) -> ContentToolResult:
    request = ContentToolRequest(id=f"step-{index}", name=call.name, arguments=_arguments(call))
    error = "This call did not finish." if _unfinished(call) else call.error
    card = call.card or Card()
    display = ToolResultDisplay(
        title=str(safe_html(card.title)) if card.title else escape(call.name),
        label=card.label,
        value_preview=card.value_preview,
        icon=safe_html(card.icon) if card.icon else None,
        html=_body(call, card),
        text=card.text,
        footer=TagList(safe_html(card.footer or ""), _opener(call.reference))
        if card.footer or call.reference
        else None,
        open=card.open,
    )
    return ContentToolResult(
        value=call.result,
        error=None if error is None else Exception(error),
        request=request,
        extra={"display": display},
    )


def _arguments(call: ToolCall) -> object:
    try:
        arguments = json.loads(call.arguments)
    except (ValueError, RecursionError):
        return call.arguments
    # shinychat refuses an intent that is not text.
    if isinstance(arguments, dict) and not isinstance(arguments.get("_intent", ""), str):
        return call.arguments
    return arguments


def _body(call: ToolCall, card: Card) -> Tag | None:
    if card.html:
        return tags.div(safe_html(card.html), class_="subagents-card")
    if card.markdown:
        return tags.div(safe_markdown(card.markdown), class_="subagents-card")
    if call.files:
        return tags.div(_verbatim(card.text or call.result or ""), _files(call.files))
    return None


def _files(files: tuple[File, ...]) -> list[Tag]:
    return [
        tags.img(src=url, alt=file.name)
        if (url := inline_image(file.media_type, file.data))
        else tags.p(f"{file.name} ({file.media_type}; content not kept)", class_="subagents-note")
        for file in files
    ]


def _opener(reference: Reference | None) -> Tag | None:
    if reference is None:
        return None
    return tags.button(
        f"Open all {reference.characters:,} characters",
        type="button",
        class_="btn btn-link btn-sm p-0",
        data_subagents_result=reference.sha256,
    )


def _verbatim(text: str) -> Tag:
    return tags.div(text, class_="subagents-verbatim")
