"""The commands with which an operator questions the whole store."""

import json
from collections.abc import Callable
from dataclasses import asdict, fields
from datetime import date, datetime
from typing import Any, get_args

import click

from .._stores import tables_of
from ..audit import MAX_HITS, NOT_ALL_INDEXED, STATUSES, By, Figures, Hit, Look, Query, indexer_of
from ..reports import csv_text, decision
from ..runtime import wait_for
from ..storage import Database, SqlStore, all_owners
from ._settings import StartupError, read_settings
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

_format = click.option(
    "--format", "kind", type=click.Choice(["table", "csv", "json"]), default="table"
)
_agent = click.option("--agent", help="Only this agent's. The chat's own messages are `lead`.")


def _day(name: str, help: str) -> Callable[..., Any]:
    def as_date(_context: object, _option: object, moment: datetime | None) -> date | None:
        return moment.date() if moment else None

    kind = click.DateTime(["%Y-%m-%d"])
    return click.option(name, type=kind, metavar="YYYY-MM-DD", callback=as_date, help=help)


_since = _day("--since", "The first day, in UTC.")
_until = _day("--until", "The last day, in UTC.")


@click.command()
@click.argument("words", nargs=-1)
@store_option
@owner_option
@disclosure_option
@_agent
@click.option("--status", type=click.Choice(STATUSES))
@click.option("--tool", help="Only where this tool was called.")
@_since
@_until
@click.option("--approvals", is_flag=True, help="List the calls that needed approval.")
@click.option("--limit", default=20, show_default=True, type=click.IntRange(1, MAX_HITS))
def search(
    words: tuple[str, ...],
    store: str | None,
    disclosure: str | None,
    owner: str | None,
    limit: int,
    **filters: Any,
) -> None:
    """Search all conversations and their subagents' work, the latest first.

    For a phrase, put double quotes inside the shell's own.
    """
    settings = read_settings(store=store, disclosure=disclosure)
    with opened(settings) as database:
        try:
            query = Query(" ".join(words), _stored_name(database, owner), **filters)
        except ValueError as error:
            raise StartupError(str(error)) from None
        found = wait_for(operator(database, settings).search(query, limit))
    more = ["There are more. Raise --limit, or add a filter."] if found.has_more else []
    echo("\n\n".join([*map(_hit, found.hits), *more]) or "Nothing was found.")
    for note in found.notes:
        click.echo(note, err=True)


@click.command()
@click.option("--by", type=click.Choice(get_args(By)), default="owner", show_default=True)
@_format
@store_option
@owner_option
@_agent
@click.option("--model", help="Only this model's, as `--by model` names it.")
@_since
@_until
def usage(
    by: By, kind: str, store: str | None, since: date | None, until: date | None, **only: Any
) -> None:
    """Show spend, failures, time and thumbs, deleted conversations' spend included."""
    settings = read_settings(store=store)
    with opened(settings) as database:
        only["owner"] = _stored_name(database, only["owner"])
        try:
            figures, is_whole = wait_for(operator(database, settings).usage(by, only, since, until))
        except ValueError as error:
            raise StartupError(str(error)) from None
    columns = [by, *_names_in(Figures)[1:]]
    _print(kind, columns, [list(asdict(each).values()) for each in figures], "Nothing was used.")
    if not is_whole:
        click.echo(NOT_ALL_INDEXED, err=True)


@click.command("access-log")
@_format
@store_option
@owner_option
def access_log(kind: str, owner: str | None, **flags: Any) -> None:
    """Show who has looked at another owner's conversations, the latest first."""
    settings = read_settings(**flags)
    with opened(settings) as database:
        inquiry = operator(database, settings)
        looks = wait_for(inquiry.access_log(_stored_name(database, owner), None))
    rows = [asdict(look) | {"at": look.at.isoformat(timespec="seconds")} for look in looks]
    _print(kind, _names_in(Look), [list(row.values()) for row in rows], "Nobody has looked.")


@click.command()
@store_option
def reindex(**flags: Any) -> None:
    """Build the search index again from the conversations."""
    with opened(read_settings(**flags)) as database:
        store = SqlStore(database)
        wait_for(tables_of(store).index.clear())
        if not wait_for(indexer_of(store).catch_up(None, None)):
            raise StartupError(NOT_ALL_INDEXED)
    echo("Every conversation is indexed.")


def _stored_name(database: Database, owner: str | None) -> str | None:
    if owner is None:
        return None
    known = all_owners(database)
    for name in owners_named(owner):
        if name in known:
            return name
    raise StartupError(f"The store holds nothing of {owner!r}. See `subagents list`.")


def _hit(hit: Hit) -> str:
    place = f"{hit.delegation_id} step {hit.step}" if hit.delegation_id else "in the chat"
    who = " ".join(filter(None, [one_line(hit.agent), hit.status and f"({hit.status})"]))
    before, found, after = hit.snippet
    lines = [
        f"{hit.conversation_id} {place}",
        f"{hit.at:%F %H:%M} UTC · {one_line(hit.owner)} · {one_line(hit.title)} · {who}",
    ]
    if hit.call and hit.call.approval:
        lines += [decision(hit.call.name, hit.call.approval), hit.call.arguments]
    else:
        lines.append(f"{before}[{found}]{after}" if found else after)
    return "\n  ".join(" ".join(line.split()) for line in lines)


def _names_in(kind: type[Figures] | type[Look]) -> list[str]:
    return [field.name for field in fields(kind)]


def _print(kind: str, columns: list[str], rows: list[list[Any]], if_none: str) -> None:
    named = [dict(zip(columns, row, strict=True)) for row in rows]
    if kind == "json":
        echo(json.dumps(named, indent=2))
    elif kind == "csv":
        echo(csv_text(columns, named).replace("\r\n", "\n").rstrip("\n"))
    else:
        cells = [["-" if value is None else one_line(str(value)) for value in row] for row in rows]
        echo(table([[name.upper() for name in columns], *cells]) if rows else if_none)
