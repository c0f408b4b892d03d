"""The commands with which an operator reads the store."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import click

from ..audit import Action
from ..reports import (
    FORMATS,
    MARKS,
    Format,
    Node,
    Report,
    delegation_as_markdown,
    duration,
    spent,
    status_label,
    walk,
)
from ..runtime import wait_for
from ..storage import Database, Listed, list_all
from ._settings import Settings, StartupError, read_settings
from ._terminal import (
    disclosure_option,
    echo,
    one_line,
    opened,
    operator,
    owner_option,
    owners_named,
    store_option,
    table,
)

T = TypeVar("T")


def _one_conversation(command: Callable[..., None]) -> Callable[..., None]:
    return click.argument("conversation")(store_option(owner_option(disclosure_option(command))))


@click.command("list")
@store_option
@owner_option
def list_conversations(owner: str | None, **flags: Any) -> None:
    """List the stored conversations, newest first."""
    with opened(read_settings(**flags)) as database:
        found = _listed(database, owner)
    rows = [("ID", "UPDATED (UTC)", "SIZE", "OWNER", "TITLE")]
    for partition, meta in found:
        when, size = f"{meta.updated_at:%Y-%m-%d %H:%M}", f"{meta.size_bytes / 1024:,.0f} KiB"
        rows.append((meta.id, when, size, one_line(partition.scope), one_line(meta.title)))
    echo(table(rows) if found else "No conversations.")


@click.command()
@_one_conversation
@click.argument("delegation", required=False)
def show(conversation: str, delegation: str | None, owner: str | None, **flags: Any) -> None:
    """Show a conversation's subagents as a tree, or one of them in full.

    The start of an id will do.
    """
    report = _report(conversation, owner, read_settings(**flags), "opened", whole=bool(delegation))
    if delegation is None:
        return echo("\n".join(_tree(report)))
    nodes = [node for section in report.sections() for node in walk(section.roots)]
    found = [node for node in nodes if node.record.delegation_id.startswith(delegation)]
    echo(delegation_as_markdown(_only(found, "subagent", delegation)))


@click.command()
@_one_conversation
@click.option(
    "--format",
    "kind",
    type=click.Choice(list(FORMATS)),
    help="By default, by the file's name, or JSON.",
)
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="By default, stdout."
)
def export(
    conversation: str, kind: str | None, output: Path | None, owner: str | None, **flags: Any
) -> None:
    """Export a conversation with its subagents."""
    chosen = FORMATS[kind] if kind else _format_for(output)
    settings = read_settings(**flags)
    report = _report(
        conversation, owner, settings, "exported", whole=True, files=chosen.holds_files
    )
    text = chosen.write(report)
    if output is None:
        return echo(text) if sys.stdout.isatty() else click.echo(text.encode(), nl=False)
    try:
        output.write_bytes(text.encode())
    except OSError as error:
        raise StartupError(f"Cannot write {output}: {error.strerror}.") from None


def _format_for(output: Path | None) -> Format:
    suffix = output.suffix.lower().lstrip(".") if output else ""
    if not suffix:
        return FORMATS["json"]
    if output and output.name.lower().endswith(f".{FORMATS['atif'].extension}"):
        return FORMATS["atif"]
    for name, known in FORMATS.items():
        if suffix in (name, known.extension):
            return known
    *others, last = (f".{known.extension}" for known in FORMATS.values())
    choices = f"{', '.join(others)} or {last}"
    raise StartupError(f"There is no .{suffix} export. Use {choices}, or --format.")


def _listed(database: Database, owner: str | None) -> Listed:
    return list_all(database, None if owner is None else owners_named(owner))


def _only(found: list[T], what: str, start: str) -> T:
    if len(found) != 1:
        many = f"{len(found)} {what}s have an id that starts with {start!r}. Give more of it."
        raise StartupError(many if found else f"No {what} has an id that starts with {start!r}.")
    return found[0]


def _report(
    start: str,
    owner: str | None,
    settings: Settings,
    action: Action,
    *,
    whole: bool,
    files: bool = False,
) -> Report:
    with opened(settings) as database:
        found = [each for each in _listed(database, owner) if each[1].id.startswith(start)]
        partition, meta = _only(found, "conversation", start)
        inquiry = operator(database, settings)
        report = wait_for(
            inquiry.report((partition, meta.id), action, transcripts=whole, files=files)
        )
    if settings.disclosure == "none":
        return replace(report, notes=["The disclosure setting hides all subagents."])
    return report


def _tree(report: Report) -> Iterator[str]:
    yield from (one_line(report.title), report.spending.line, *report.notes)
    for section in report.sections():
        if section.roots:
            quote = "> " if section.asked else ""
            yield f"\n{quote}{one_line(section.title)}"
            yield from _branches(section.roots)


def _branches(roots: list[Node]) -> Iterator[str]:
    stack = [(root, "", root is roots[-1]) for root in reversed(roots)]
    while stack:
        node, indent, last = stack.pop()
        record, status = node.record, node.record.outcome.status
        figures = [status_label(status), duration(record), spent(record.usage)]
        name = f"{MARKS[status]} {one_line(record.agent)} [{record.delegation_id[:8]}]"
        yield f"{indent}{'└─' if last else '├─'} {name} {' · '.join(filter(None, figures))}"
        indent += "   " if last else "│  "
        lines = {
            "task": record.task,
            "error": record.outcome.error,
            "answer" if status == "completed" else "partial answer": record.outcome.answer,
            "files": ", ".join(file.name for file in record.outcome.files),
        }
        for label, text in lines.items():
            if text:
                yield f"{indent}{'│' if node.children else ' '} {label}: {one_line(text)}"
        stack += [(child, indent, child is node.children[-1]) for child in reversed(node.children)]
