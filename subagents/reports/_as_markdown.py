"""A report as Markdown. What a user, model or tool wrote is fenced or escaped, so it stays text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from ..records import Card, Entry, File, Gap, Message, Reference, Thinking, ToolCall, clip
from ..runtime import is_unfinished
from . import _words
from ._graph import described
from ._report import Format, Report, Section
from ._texts import has_masks
from ._tree import Node, records_under, walk

_MAX_NESTING = 20  # Deeper ones follow one another.


def as_markdown(report: Report) -> str:
    return "\n\n".join(_blocks(report)) + "\n"


def delegation_as_markdown(node: Node) -> str:
    return "\n\n".join(_delegation(node, {}))


def _blocks(report: Report) -> Iterator[str]:
    yield from (f"# {_inline(report.title)}", report.spending.line, *map(_note, report.notes))
    for section in report.sections():
        yield f"## {_inline(clip(section.title, 80))}"
        if section.asked_at:
            yield _words.moment("Asked", section.asked_at)
        if section.asked:
            yield from _labelled("User", section.title)
            yield from _labelled("Attached", "\n".join(section.attached))
        for step in section.steps:
            if isinstance(step, Node):
                yield from _with_those_below(step)
            else:
                yield from _entry(step.entry, step.speaker or "Lead")
        if section.ended_at:
            yield _words.moment("Reply ended", section.ended_at)
        yield from _feedback(section, report)
        yield _words.totals_line(records_under(section.roots), section.usage)
        if section.roots:
            yield "\n".join(
                f"{'  ' * node.depth}- {_headline(node)}: {_inline(clip(node.record.task, 80))}"
                for node in walk(section.roots)
            )


def _feedback(section: Section, report: Report) -> Iterator[str]:
    rated = {section.key: "The reply"}
    rated |= {node.record.delegation_id: _headline(node) for node in walk(section.roots)}
    for item, name in rated.items():
        if item in report.ratings:
            yield f"> {name}. {_inline(_words.feedback(report.ratings[item]))}"


def _with_those_below(node: Node) -> Iterator[str]:
    """Each child comes at the call that started it, or else before its parent's outcome."""
    if node.depth >= _MAX_NESTING:
        return chain.from_iterable(_delegation(each, {}) for each in node.walk())
    return _delegation(node, {child.record.delegation_id: child for child in node.children})


def _headline(node: Node) -> str:
    record = node.record
    words = filter(None, [_words.status_label(record.outcome.status), _words.duration(record)])
    return f"{_inline(record.agent)} ({', '.join(words)})"


def _delegation(node: Node, unplaced: dict[str, Node]) -> Iterator[str]:
    record, outcome = node.record, node.record.outcome
    yield f"{_heading(node)} {_headline(node)}"
    figures = [
        _words.period(record),
        record.model,
        _words.usage_line(record.usage),
        _words.subtree_line(node),
    ]
    yield "\n".join(f"- {_inline(figure)}" for figure in figures if figure)
    yield from _labelled("Task", record.task)
    yield from _labelled("Parts", "\n".join(described(record)))
    yield from map(_note, _words.notes_on(record, masked=has_masks(record)))
    first = record.transcript[0] if record.transcript else None
    if isinstance(first, Message):
        yield from _labelled("Prompt", first.prompt)
        yield from _labelled("Tools", ", ".join(first.tools))
        yield from _missing(None, first.files)
    for entry in record.transcript[1:]:
        child = (
            unplaced.pop(entry.delegation_id or "", None) if isinstance(entry, ToolCall) else None
        )
        yield from _entry(entry, record.agent, _nested([child] if child else [], node))
    yield from _nested(list(unplaced.values()), node)
    yield from _labelled("Error", outcome.error)
    yield from _labelled(
        "Answer" if outcome.status == "completed" else "Partial answer", outcome.answer
    )
    yield from _missing(outcome.reference, outcome.files)


def _nested(children: Sequence[Node], parent: Node) -> Iterator[str]:
    for child in children:
        yield from _with_those_below(child)
    if children:
        yield f"{_heading(parent)} {_inline(parent.record.agent)}, continued"


def _heading(node: Node) -> str:
    return "#" * min(3 + node.depth, 6)


def _entry(entry: Entry, agent: str, during_call: Iterable[str] = ()) -> Iterator[str]:
    match entry:
        case Gap():
            yield _note(_words.gap(entry.entries))
        case Thinking():
            yield from _labelled("Reasoning", entry.text)
        case Message():
            given = _words.label_of(entry) or "User"
            yield from _labelled(agent if entry.role == "assistant" else given, entry.text)
            yield from _missing(None, entry.files)
        case ToolCall():
            yield from _labelled(f"Call to {entry.name}", entry.arguments)
            if entry.approval:
                yield _note(_words.decision(entry.name, entry.approval))
            yield from during_call
            if is_unfinished(entry):
                yield _note(_words.UNFINISHED_CALL)
            yield from _card(entry.card) if entry.card else ()
            yield from _labelled("Result", entry.result)
            yield from _labelled("Error", entry.error)
            yield from _missing(entry.reference, entry.files)


def _card(card: Card) -> Iterator[str]:
    body = card.html or card.markdown or card.text
    parts = (card.title, card.label, card.value_preview, body, card.footer)
    return _labelled("Card", "\n".join(filter(None, parts)))


def _missing(reference: Reference | None, files: tuple[File, ...]) -> Iterator[str]:
    if reference:
        yield _note(_words.preview(reference.characters))
    for file in files:
        yield _note(f"File, not in this export: {file.name} ({file.media_type})")


def _labelled(label: str, text: str | None) -> Iterator[str]:
    if text:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        yield f"**{_inline(label)}**\n\n{fence}text\n{text}\n{fence}"


def _note(text: str) -> str:
    return f"> {_inline(text)}"


def _inline(text: str) -> str:
    return re.sub(r"[\\`*_<>\[\]&#|~!]", r"\\\g<0>", " ".join(text.split()))


FORMAT = Format("Markdown", "md", "text/markdown", as_markdown)
