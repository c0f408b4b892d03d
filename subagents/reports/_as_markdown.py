"""A report as Markdown. What a user, model or tool wrote is fenced or escaped, so it stays text."""

import re
from collections.abc import Iterator

from ..records import Entry, File, Gap, Message, Reference, Thinking, ToolCall, clip
from ..runtime import is_unfinished
from . import _words
from ._graph import described
from ._report import Format, Report
from ._texts import has_masks
from ._tree import Node, walk


def as_markdown(report: Report) -> str:
    return "\n\n".join(_blocks(report)) + "\n"


def delegation_as_markdown(node: Node) -> str:
    return "\n\n".join(_delegation(node))


def _blocks(report: Report) -> Iterator[str]:
    yield from (f"# {_inline(report.title)}", report.totals, *map(_note, report.notes))
    for section in report.sections():
        yield f"## {_inline(clip(section.title, 80))}"
        if section.asked:
            yield from _labelled("User", section.title)
            yield from _labelled("Attached", "\n".join(section.attached))
        for agent, entry in section.said:
            yield from _entry(entry, agent or "Lead")
        nodes = walk(section.roots)
        if nodes:
            yield _words.totals_line(section.roots, section.usage)
            yield "\n".join(
                f"{'  ' * node.depth}- {_headline(node)}: {_inline(clip(node.record.task, 80))}"
                for node in nodes
            )
        for node in nodes:
            yield from _delegation(node)


def _headline(node: Node) -> str:
    record = node.record
    words = filter(None, [_words.status_label(record.outcome.status), _words.duration(record)])
    return f"{_inline(record.agent)} ({', '.join(words)})"


def _delegation(node: Node) -> Iterator[str]:
    record, outcome = node.record, node.record.outcome
    yield f"{'#' * min(3 + node.depth, 6)} {_headline(node)}"
    figures = [record.model, _words.usage_line(record.usage), _words.subtree_line(node)]
    yield "\n".join(f"- {_inline(figure)}" for figure in figures if figure)
    yield from _labelled("Task", record.task)
    yield from _labelled("Parts", "\n".join(described(record)))
    yield from _labelled("Error", outcome.error)
    yield from _labelled(
        "Answer" if outcome.status == "completed" else "Partial answer", outcome.answer
    )
    yield from _missing(outcome.reference, outcome.files)
    yield from map(_note, _words.notes_on(record, masked=has_masks(record)))
    first = record.transcript[0] if record.transcript else None
    if isinstance(first, Message):
        yield from _labelled("Prompt", first.prompt)
        yield from _labelled("Tools", ", ".join(first.tools))
        yield from _missing(None, first.files)
    for entry in record.transcript[1:]:
        yield from _entry(entry, record.agent)


def _entry(entry: Entry, agent: str) -> Iterator[str]:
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
            if is_unfinished(entry):
                yield _note(_words.UNFINISHED_CALL)
            yield from _labelled("Result", entry.result)
            yield from _labelled("Error", entry.error)
            yield from _missing(entry.reference, entry.files)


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
