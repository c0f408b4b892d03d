"""The commands with which an operator deletes from the store."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any

import click

from ..audit import indexer_of
from ..records import counted
from ..runtime import wait_for
from ..storage import (
    Database,
    Key,
    Listed,
    SqlStore,
    all_notes,
    all_owners,
    delete_conversation,
    forget_owner,
    list_all,
)
from ._settings import StartupError, read_settings
from ._terminal import dry_run_option, echo, opened, owners_named, store_option, with_progress

_DAYS_IN = {"": 1, "d": 1, "day": 1, "h": 1 / 24, "hour": 1 / 24, "w": 7, "week": 7}

_yes = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")


@click.command("delete-owner")
@click.argument("owner")
@store_option
@dry_run_option
@_yes
def delete_owner(owner: str, dry_run: bool, yes: bool, **flags: Any) -> None:
    """Delete all of one owner's data.

    That is their conversations, files, large results, notes, sign-ins and daily counts. OWNER
    is a user's name, or an owner as `list` shows it.
    """
    with opened(read_settings(**flags)) as database:
        names = sorted(all_owners(database).intersection(owners_named(owner)))
        if not names:
            raise StartupError(f"The store holds nothing of {owner!r}. See `subagents list`.")
        found = list_all(database, names)
        notes = sum(len(notes) for *_, notes in all_notes(database, names))
        what = f"and {counted(notes, 'note')} of {' and '.join(names)}"
        if _agreed(f"{_amount(found)} {what}", found, dry_run, yes):
            deleted = _delete(database, found)
            for name in names:
                forget_owner(database, name)
            database.wipe()
            echo(f"Deleted {_amount(deleted)} {what}.")


def _age(_context: object, _option: object, text: str) -> datetime:
    found = re.fullmatch(r"(\d{1,5}) *([a-z]*?)s?", text.strip().lower())
    # A bare "s" would be seconds to some, so it is no plural.
    if not found or found[2] not in _DAYS_IN or re.search(r"[\d ]s", text.lower()):
        raise click.BadParameter("Give a number of days, or such as 90d, 12w or 36h.")
    if not int(found[1]):
        raise click.BadParameter("An age of 0 would delete everything.")
    return datetime.now(UTC) - timedelta(days=int(found[1]) * _DAYS_IN[found[2]])


@click.command()
@click.option(
    "--older-than", "before", required=True, metavar="AGE", callback=_age, help="Such as 90d."
)
@store_option
@dry_run_option
@_yes
def prune(before: datetime, dry_run: bool, yes: bool, **flags: Any) -> None:
    """Delete conversations that have long gone unchanged.

    Their files and large results go with them. Agents' notes stay.
    """
    with opened(read_settings(**flags)) as database:
        found = list_all(database, before=before)
        since = f"unchanged since {before:%Y-%m-%d %H:%M} UTC"
        if not found:
            echo(f"No conversation is {since}.")
        elif _agreed(f"{_amount(found)} {since}", found, dry_run, yes):
            echo(f"Deleted {_amount(_delete(database, found, before))} {since}.")


def _agreed(what: str, found: Listed, dry_run: bool, yes: bool) -> bool:
    if dry_run:
        for partition, meta in found:
            echo(f"{meta.id}  {meta.updated_at:%Y-%m-%d %H:%M}  {partition.scope}")
        echo(f"Would delete {what}.")
        return False
    return yes or click.confirm(f"Delete {what} for good?", abort=True)


def _delete(database: Database, found: Listed, before: datetime | None = None) -> Listed:
    """One at a time, so that the running app's saves never wait long."""
    indexer, deleted = indexer_of(SqlStore(database)), []
    for partition, meta in with_progress(found, "Deleting"):
        wait_for(indexer.deleting(partition, meta.id))
        if delete_conversation(database, Key(partition, meta.id), before=before):
            deleted.append((partition, meta))
    database.wipe()
    return deleted


def _amount(found: Listed) -> str:
    return counted(len(found), "conversation")
