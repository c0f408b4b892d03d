"""A record's task, outcome and figures as HTML, for the panel and for the exported page."""

from htmltools import HTML, Tag, TagChild, TagList, tags
from pydantic import JsonValue

from ..files import size_in_words
from ..markup import inline_image, safe_html, safe_markdown
from ..records import Card, DelegationRecord, File, Message, Outcome, Reference, ToolCall, clip
from ..tools import json_text
from . import _words
from ._graph import graph
from ._texts import has_masks

# In the panel, a longer text opens on demand.
MAX_SHOWN_CHARS = 20_000
MAX_CARD_CHARS = 1_000_000
MAX_FIELD_DEPTH = 6
MAX_ABOVE_FILES_CHARS = 1_000  # A longer answer scrolls, so that its files stay in sight.


def facts(record: DelegationRecord) -> str:
    head = tags.header(tags.h3(record.agent), status(record))
    return str(TagList(head, fact_list(record, limit=MAX_SHOWN_CHARS)))


def fact_list(record: DelegationRecord, *, limit: int | None) -> TagList:
    outcome, answer = record.outcome, record.outcome.answer
    rows: dict[str, TagChild] = {
        "Task": TagList(verbatim(record.task[:limit]), opener("task", record.task, None, limit)),
        "Error": outcome.error and verbatim(outcome.error),
        "Answer" if outcome.status == "completed" else "Partial answer": answer
        and TagList(
            _answer(outcome, limit),
            opener("answer", answer, outcome.reference, limit),
        ),
        "Model": record.model,
        "Usage": _words.usage_line(record.usage),
        "Given": _given(record),
    }
    notes = _words.notes_on(record, masked=has_masks(record))
    return TagList(
        graph(record),
        tags.dl([(tags.dt(name), tags.dd(value)) for name, value in rows.items() if value]),
        [note(text) for text in notes],
    )


def _answer(outcome: Outcome, limit: int | None) -> TagChild:
    text = outcome.answer or ""
    if outcome.data is None:
        prose = tags.div(HTML(safe_markdown(text[:limit])), class_="subagents-prose")
        is_above_files = outcome.files and len(text) > MAX_ABOVE_FILES_CHARS
        return tags.div(prose, class_="subagents-long", tabindex=0) if is_above_files else prose
    is_too_long = limit is not None and (outcome.reference or len(text) > limit)
    return verbatim(text[:limit]) if is_too_long else _fields(outcome.data, depth=0)


def _fields(value: JsonValue, depth: int) -> Tag:
    if depth < MAX_FIELD_DEPTH and value and isinstance(value, dict):
        pairs = [(tags.dt(name), tags.dd(_fields(item, depth + 1))) for name, item in value.items()]
        return tags.dl(pairs, class_="subagents-fields")
    if depth < MAX_FIELD_DEPTH and value and isinstance(value, list):
        return tags.ol([tags.li(_fields(item, depth + 1)) for item in value], class_="mb-0")
    return verbatim(value if isinstance(value, str) else json_text(value))


def status(record: DelegationRecord) -> Tag:
    name = record.outcome.status
    words = " · ".join(filter(None, [_words.status_label(name), _words.duration(record)]))
    mark = tags.span(_words.MARKS[name], aria_hidden="true")
    return tags.span(mark, " ", words, class_=f"subagents-status subagents-{name}")


def opener(part: str, text: str, reference: Reference | None, limit: int | None) -> Tag | None:
    """Says that there is more of a text. With no `limit`, there is no page to open it in."""
    size = reference.characters if reference else len(text)
    if limit is None:
        return note(_words.preview(size)) if reference else None
    if reference or size > limit:
        return Tag("subagent-open", f"Open all {size:,} characters", data_part=part, _add_ws=False)
    return None


def decision_note(call: ToolCall) -> Tag | None:
    return note(_words.decision(call.name, call.approval)) if call.approval else None


def files(given: tuple[File, ...]) -> list[Tag]:
    return [_file(file) for file in given]


def _file(file: File) -> Tag:
    url = inline_image(file.media_type, file.data)
    if url:
        return tags.img(src=url, alt=file.name)
    if file.sha256:
        return note(f"{file.name} ({size_in_words(file.size or 0)})")
    return note(f"{file.name} ({file.media_type}; content not kept)")


def verbatim(text: str) -> Tag:
    return Tag("subagent-text", text, _add_ws=False)


def note(text: str) -> Tag:
    return Tag("subagent-note", text, _add_ws=False)


def _given(record: DelegationRecord) -> TagChild:
    first = record.transcript[0] if record.transcript else None
    if not isinstance(first, Message) or not (first.prompt or first.tools or first.files):
        return None
    return TagList(
        tags.div(f"Tools: {', '.join(first.tools)}") if first.tools else None,
        first.prompt and tags.details(tags.summary("Its prompt"), verbatim(first.prompt)),
        files(first.files),
    )


def card_body(call: ToolCall) -> Tag | None:
    """What the tool asked to have shown in place of its result, cleaned."""
    card = call.card or Card()
    if card.html or card.markdown:
        markup = clip(card.html or card.markdown or "", MAX_CARD_CHARS)
        return tags.div(HTML(safe_html(markup) if card.html else safe_markdown(markup)))
    return None
