"""The commands with which an operator reads the store."""

import asyncio
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import click
from chatlas import Turn

from storage import StoreError
from storage._store import SqlStore, open_existing_store

from ..history._access import Access
from ..history._reading import as_interrupted, read
from ..history._results import disclosed
from ..records import DelegationRecord, Reference
from ..records._archive import VALUES_KEY, Archive
from ..records._text import clip, well_formed
from ..runtime._marks import Branch
from ..ui import _words
from ..ui._export import FORMATS
from ..ui._export_markdown import delegation_as_markdown
from ..ui._report import Report, with_large_results
from ..ui._tree import Node, walk
from ._settings import Settings, StartupError, read_settings
from ._viewer import VIEWING, Viewer

T = TypeVar("T")

# Escape sequences in a model's text would otherwise drive the operator's terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

_store = click.option("--store", metavar="URL", help="By default, SUBAGENTS_STORE.")
_owner = click.option("--owner", help="Only this owner's: a user's name, or as `list` shows it.")
_disclosure = click.option(
    "--disclosure", metavar="full|outcomes|none", help="By default, SUBAGENTS_DISCLOSURE."
)


def _one_conversation(command: Callable[..., None]) -> Callable[..., None]:
    return click.argument("conversation")(_store(_owner(_disclosure(command))))


@click.command("list")
@_store
@_owner
def list_conversations(owner: str | None, **flags: Any) -> None:
    """List the stored conversations, newest first."""
    with _opened(read_settings(**flags)) as store:
        found = asyncio.run(store.list_all(_scopes(owner)))
    rows = [("ID", "UPDATED (UTC)", "SIZE", "OWNER", "TITLE")]
    for partition, meta in found:
        when, size = f"{meta.updated_at:%Y-%m-%d %H:%M}", f"{meta.size_bytes / 1024:,.0f} KiB"
        rows.append((meta.id, when, size, _line(partition.scope), _line(meta.title)))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    _echo("\n".join(lines) if found else "No conversations.")


@click.command()
@_one_conversation
@click.argument("delegation", required=False)
def show(conversation: str, delegation: str | None, owner: str | None, **flags: Any) -> None:
    """Show a conversation's subagents as a tree, or one of them in full.

    The start of an id will do.
    """
    report = _report(conversation, owner, read_settings(**flags), whole=bool(delegation))
    if delegation is None:
        return _echo("\n".join(_tree(report)))
    nodes = [node for section in report.sections() for node in walk(section.roots)]
    found = [node for node in nodes if node.record.delegation_id.startswith(delegation)]
    _echo(delegation_as_markdown(_only(found, "subagent", delegation)))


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
    suffix = output.suffix.lower().lstrip(".") if output else None
    kind = kind or next((k for k, (ext, *_) in FORMATS.items() if suffix in (k, ext)), "json")
    text = FORMATS[kind][2](_report(conversation, owner, read_settings(**flags), whole=True))
    if output is None:
        return _echo(text) if sys.stdout.isatty() else click.echo(text.encode(), nl=False)
    try:
        output.write_bytes(text.encode())
    except OSError as error:
        raise StartupError(f"Cannot write {output}: {error.strerror}.") from None


@contextmanager
def _opened(settings: Settings) -> Iterator[SqlStore]:
    try:
        with closing(open_existing_store(settings.store)) as store:
            yield store
    except StoreError as error:
        raise StartupError(str(error)) from None


def _scopes(owner: str | None) -> list[str] | None:
    return None if owner is None else [owner, f"user:{owner}"]


def _only(found: list[T], what: str, start: str) -> T:
    if len(found) != 1:
        many = f"{len(found)} {what}s have an id that starts with {start!r}. Give more of it."
        raise StartupError(many if found else f"No {what} has an id that starts with {start!r}.")
    return found[0]


def _report(start: str, owner: str | None, settings: Settings, *, whole: bool) -> Report:
    with _opened(settings) as store:
        return asyncio.run(_read_report(store, start, owner, settings.disclosure, whole))


async def _read_report(
    store: SqlStore, start: str, owner: str | None, sees: str, whole: bool
) -> Report:
    listed = await store.list_all(_scopes(owner))
    found = [(partition, meta) for partition, meta in listed if meta.id.startswith(start)]
    partition, meta = _only(found, "conversation", start)
    stored = _only(list(filter(None, [await store.get(partition, meta.id)])), "conversation", start)

    # An operator sees what the app would show the owner, under whatever scope it was saved.
    access = Access(VIEWING, Viewer(partition.scope, sees))
    archive = Archive(stored.values.get(VALUES_KEY))
    scopes = archive.scopes_of(meta.id)
    saved = [item.record for scope in scopes for item in archive.items(scope)]
    notes = archive.problems(*scopes)
    if left_out := sum(map(archive.left_out, scopes)):
        notes.append(_words.left_out(left_out))
    if sees == "none":
        saved, notes = [], ["The disclosure setting hides all subagents."]
    settled = [record if record.outcome.settled else as_interrupted(record) for record in saved]
    records = read(settled, access, transcript=whole).records

    async def open_result(record: DelegationRecord, reference: Reference) -> str | None:
        text = await store.get_result(partition, meta.id, reference.sha256)
        return text and await disclosed(text, record, reference, access)

    if whole:
        records = await with_large_results(records, open_result)
    turns = [Turn.model_validate(turn) for turn in stored.path_turns()]
    return Report(meta.id, stored.title, turns, Branch(turns, running=None), records, notes)


def _tree(report: Report) -> Iterator[str]:
    yield from (_line(report.title), report.totals, *report.notes)
    for section in report.sections():
        if section.roots:
            yield f"\n{'> ' * section.asked}{_line(section.title)}"
            yield from _branches(section.roots)


def _branches(roots: list[Node]) -> Iterator[str]:
    stack = [(root, "", root is roots[-1]) for root in reversed(roots)]
    while stack:
        node, indent, last = stack.pop()
        record, status = node.record, node.record.outcome.status
        figures = [_words.status_label(status), _words.duration(record), _words.spent(record.usage)]
        name = f"{_words.MARKS[status]} {_line(record.agent)} [{record.delegation_id[:8]}]"
        yield f"{indent}{'└─' if last else '├─'} {name} {' · '.join(filter(None, figures))}"
        indent += "   " if last else "│  "
        lines = {
            "task": record.task,
            "error": record.outcome.error,
            "answer": record.outcome.answer,
        }
        for label, text in lines.items():
            if text:
                yield f"{indent}{'│' if node.children else ' '} {label}: {_line(text)}"
        stack += [(child, indent, child is node.children[-1]) for child in reversed(node.children)]


def _line(text: str) -> str:
    return clip(" ".join(text[:1000].split()), 80)


def _echo(text: str) -> None:
    click.echo(_CONTROL.sub(lambda found: ascii(found[0])[1:-1], well_formed(text)))
