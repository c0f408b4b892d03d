"""A report as one page that needs no server, and loads nothing."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from htmltools import HTML, Tag, TagChild, TagList, tags

from ..agents import Said
from ..files import kind_of
from ..markup import safe_html, safe_markdown
from ..records import Card, DelegationRecord, Entry, Gap, Message, Thinking, ToolCall, clip
from ..runtime import is_unfinished
from . import _words
from ._facts import card_body, decision_note, fact_list, files, note, opener, status, verbatim
from ._files import ASSETS, Exported, exported_file, policy_source, scripts_for
from ._report import Format, Report, Section
from ._tree import Node, records_under, walk

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'none'"
_STYLE = "".join(
    (ASSETS / f"{name}.css").read_text("utf-8")
    for name in ("record", "prose", "files", "export", "page")
)
_MAX_NESTING = 20  # Deeper ones are listed at this level.


class _Stretch(NamedTuple):
    steps: list[TagChild]
    children: list[Node]  # that its last steps started


def as_html(report: Report) -> str:
    scripts = scripts_for(report.files)
    allowed = " ".join(map(policy_source, scripts))
    if any(kind_of(each.file.media_type) == "plotly" for each in report.files):
        allowed += " 'unsafe-eval'"  # for its charts that use WebGL
    policy = f"{_POLICY}; script-src {allowed}" if scripts else _POLICY
    head = tags.head(
        tags.meta(charset="utf-8"),
        tags.meta(http_equiv="Content-Security-Policy", content=policy),
        tags.meta(name="viewport", content="width=device-width, initial-scale=1"),
        tags.title(report.title),
        tags.style(HTML(_STYLE)),
    )
    inline = [HTML(f"<script>{script}</script>") for script in scripts]
    body = tags.body(tags.main(report_content(report)), inline)
    return f"<!doctype html>\n{tags.html(head, body, lang='en')}\n"


def report_content(report: Report) -> Tag:
    """Also for a page of the app, to show a conversation that is not the visitor's own."""
    return tags.div(
        tags.h1(report.title),
        [note(text) for text in (report.spending.line, *report.notes)],
        [_section(section, report) for section in report.sections()],
        class_="subagents-export",
    )


def _section(section: Section, report: Report) -> Tag:
    records = [node.record for node in walk(section.roots)]
    times = [time for r in records for time in (r.started_at, r.ended_at) if time]

    def shown(step: Said | Node) -> TagChild:
        if isinstance(step, Node):
            return _delegation(step, (min(times), max(times)), report)
        speaker, entry = step
        return TagList(
            speaker and note(speaker), _entry(entry), _files_of_lead(entry, report.files)
        )

    return tags.section(
        tags.h2(verbatim(section.title), class_="asked" if section.asked else None),
        note(_words.moment("Asked", section.asked_at)) if section.asked_at else None,
        [note(f"Attached: {name}") for name in section.attached],
        [shown(step) for step in section.steps],
        note(_words.moment("Reply ended", section.ended_at)) if section.ended_at else None,
        _feedback(report, section.key),
        note(_words.totals_line(records_under(section.roots), section.usage)),
    )


def _feedback(report: Report, item: str) -> Tag | None:
    return note(_words.feedback(report.ratings[item])) if item in report.ratings else None


def _files_of_lead(entry: Entry, exported: Sequence[Exported]) -> list[Tag]:
    own = {each.file.sha256: each for each in exported if each.maker is None}
    made = entry.files if isinstance(entry, ToolCall) else ()
    return [exported_file(own[file.sha256]) for file in made if file.sha256 in own]


def _delegation(node: Node, span: tuple[datetime, datetime], report: Report) -> Tag:
    record = node.record
    seconds = (span[1] - span[0]).total_seconds() or 1
    start, end = (
        (time - span[0]).total_seconds() / seconds
        for time in (record.started_at, record.ended_at or record.started_at)
    )
    subtree = _words.subtree_line(node)
    row = tags.summary(
        tags.span(record.agent, class_="subagents-agent"),
        status(record),
        tags.span(clip(record.task, 200), class_="subagents-task"),
        tags.span(_words.spent(record.usage), class_="subagents-figures"),
        tags.span(_words.period(record), class_="subagents-more"),
        subtree and tags.span(subtree, class_="subagents-more"),
        tags.span(
            class_=f"subagents-bar subagents-{record.outcome.status}",
            style=f"--from:{start:.4f};--to:{end:.4f}",
        ),
        class_="subagents-row",
    )
    below = walk(node.children) if node.depth == _MAX_NESTING else node.children
    first, *later = _stretches(record, below if node.depth <= _MAX_NESTING else [])
    body = tags.div(fact_list(record, limit=None), first.steps, class_="subagents-record")
    made = [exported_file(each) for each in report.files if each.maker == record.delegation_id]
    parts: list[TagChild] = [tags.details(row, body), _feedback(report, record.delegation_id), made]
    for stretch in (first, *later):
        if stretch is not first:
            heading = tags.summary(f"{record.agent}, continued", class_="subagents-more")
            parts.append(tags.details(heading, tags.div(stretch.steps, class_="subagents-record")))
        parts += [_delegation(child, span, report) for child in stretch.children]
    return tags.div(parts, class_="delegation", data_record=record.delegation_id)


def _stretches(record: DelegationRecord, children: Sequence[Node]) -> list[_Stretch]:
    """A transcript, cut after each run of calls that started children."""
    unplaced = {child.record.delegation_id: child for child in children}
    stretches = [_Stretch([], [])]
    for step, entry in enumerate(record.transcript[1:], 1):
        started = entry.delegation_id if isinstance(entry, ToolCall) else None
        child = unplaced.pop(started or "", None)
        if stretches[-1].children and child is None:
            stretches.append(_Stretch([], []))
        stretches[-1].steps.append(
            tags.div(_entry(entry), data_step=f"{record.delegation_id} {step}")
        )
        if child:
            stretches[-1].children.append(child)
    stretches[-1].children.extend(unplaced.values())
    return stretches


def _entry(entry: Entry) -> TagChild:
    match entry:
        case Gap():
            return note(_words.gap(entry.entries))
        case Thinking():
            return tags.details(tags.summary("Reasoning"), _prose(entry.text), class_="step")
        case Message(role="user"):
            words = _words.label_of(entry)
            label = words and note(words)
            return tags.div(label, verbatim(entry.text), files(entry.files), class_="asked")
        case Message():
            return TagList(_prose(entry.text), files(entry.files))
        case ToolCall():
            return _call(entry)


def _call(call: ToolCall) -> TagList:
    card = call.card or Card()
    error = _words.UNFINISHED_CALL if is_unfinished(call) else call.error
    summary = tags.summary(
        HTML(safe_html(card.title)) if card.title else call.name,
        [
            tags.span(text, class_="subagents-more")
            for text in (card.label, card.value_preview)
            if text
        ],
        error and tags.span("✕ Failed", class_="subagents-status subagents-failed"),
    )
    shown = card_body(call) or (card.text and verbatim(card.text))
    text = error or call.result
    result = tags.pre(text) if text else None
    step = tags.details(
        summary,
        tags.pre(f"{call.name}({call.arguments})"),
        shown and tags.div(shown, class_="subagents-prose"),
        tags.details(tags.summary("What the model got"), result) if shown and result else result,
        files(call.files),
        opener("", "", call.reference, None),
        card.footer and tags.div(HTML(safe_html(card.footer)), class_="subagents-prose"),
        class_="step",
        open=card.open or any(file.data for file in call.files),
    )
    return TagList(step, decision_note(call))


def _prose(text: str) -> Tag:
    return tags.div(HTML(safe_markdown(text)), class_="subagents-prose")


FORMAT = Format("Web page", "html", "text/html", as_html, holds_files=True)
