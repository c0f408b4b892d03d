"""The command that copies one store into another."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import click
from shinychat.types import ConversationPartition

from ..history import browser_owner, is_namespaced, user_owner
from ..records import counted
from ..storage import (
    Copied,
    Database,
    Key,
    NoStore,
    Notes,
    StoreError,
    Whole,
    all_notes,
    all_owners,
    all_sign_ins,
    copy_beside,
    copy_files,
    copy_logs,
    copy_sign_in,
    list_all,
    read_whole,
    with_jobs,
    write_notes,
    write_whole,
)
from ._file_store import conversation_folders, name_behind, read_conversation
from ._settings import Settings, StartupError, read_settings
from ._terminal import dry_run_option, echo, opened, with_progress

_TOKEN = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")

# In two stores, a job would run twice.
HAS_JOBS = "its unfinished background work is left out. When that ends, copy with --overwrite."

_OUTCOMES = {
    "replaced": "replaced",
    "same": "there already",
    "differs": "different in the target and left alone",
    "failed": "unreadable",
}


class Source(NamedTuple):
    conversations: list[tuple[Key, Callable[[], Whole | None]]]
    notes: list[tuple[str, str, Notes]]
    problems: list[str]
    database: Database | None = None


@click.command()
@click.argument("source")
@click.argument("target", required=False)
@dry_run_option
@click.option("--overwrite", is_flag=True, help="Replace what is different in the target.")
@click.option("--for-app", is_flag=True, help="Rename a plain shinychat app's owners for this app.")
@click.option("--name", "names", multiple=True, help="An owner or chat that a file store hashed.")
def copy(
    source: str,
    target: str | None,
    dry_run: bool,
    overwrite: bool,
    for_app: bool,
    names: Sequence[str],
) -> None:
    """Copy one store into another.

    SOURCE is a store's URL, or the folder of shinychat's file store. TARGET is a URL, by default
    SUBAGENTS_STORE. The source is not changed, and the command can be run again.
    """
    owner = _as_the_app_names if for_app else str
    conversations: Counter[str] = Counter()
    notes: Counter[str] = Counter()
    sign_ins: Counter[str] = Counter()
    with ExitStack() as stack:
        found = _source(source, names, stack)
        to = _target(read_settings(store=target), dry_run, stack)
        options = {"overwrite": overwrite, "dry_run": dry_run}

        def tally(counts: Counter[str], outcome: Copied, what: str) -> None:
            counts[outcome] += 1
            if outcome == "differs":
                found.problems.append(f"{what}: different in the target. --overwrite replaces it.")

        for key, read in with_progress(found.conversations, "Checking" if dry_run else "Copying"):
            try:
                whole = read()
            except StoreError as error:
                conversations["failed"] += 1
                found.problems.append(f"{key.id}: {error}")
                continue
            if whole:
                place = ConversationPartition(key.partition.chat_id, owner(key.partition.scope))
                new = Key(place, key.id)
                outcome = write_whole(to, new, whole, **options) if to else "new"
                tally(conversations, outcome, key.id)
                if to and found.database and outcome != "differs" and not dry_run:
                    try:
                        copy_files(found.database, key, to, new)
                        copy_beside(found.database, key, to, new)
                    except StoreError as error:
                        found.problems.append(f"{key.id}: {error}")
        for whose, agent, kept in found.notes:
            outcome = write_notes(to, owner(whose), agent, kept, **options) if to else "new"
            tally(notes, outcome, f"The notes of {agent} for {whose}")
        database = found.database
        for whose, service in all_sign_ins(database) if database else ():
            what, outcome = f"The {service} sign-in of {whose}", "new"
            try:
                if to and database:
                    outcome = copy_sign_in(database, whose, service, to, owner(whose), **options)
                tally(sign_ins, outcome, what)
            except StoreError as error:
                sign_ins["failed"] += 1
                found.problems.append(f"{what}: {error}")
        if to and database and not dry_run:
            for whose in sorted(all_owners(database)):
                copy_logs(database, whose, to, owner(whose))

    echo(_summary(conversations, "conversation", dry_run))
    for counts, noun in ((notes, "notebook"), (sign_ins, "sign-in")):
        if counts:
            echo(_summary(counts, noun, dry_run))
    if to:
        echo(f"The target is {to.name}.")
    scopes = {key.partition.scope for key, _ in found.conversations}
    bare = sum(_as_the_app_names(name) != owner(name) for name in scopes)
    if bare:
        echo(f"The app would not show those of {counted(bare, 'owner')}. For that, add --for-app.")
    for problem in found.problems:
        echo(problem)
    if found.problems:
        raise StartupError("Some of the source is not in the target.")


def _source(source: str, names: Sequence[str], stack: ExitStack) -> Source:
    if "://" not in source:
        return _file_source(Path(source).expanduser(), names)
    database = stack.enter_context(opened(read_settings(store=source)))
    keys = [Key(partition, meta.id) for partition, meta in reversed(list_all(database))]
    readers = [(key, functools.partial(read_whole, database, key)) for key in keys]
    unfinished = [f"{conversation_id}: {HAS_JOBS}" for conversation_id in with_jobs(database)]
    return Source([*readers], all_notes(database), unfinished, database)


def _file_source(root: Path, names: Sequence[str]) -> Source:
    folders = conversation_folders(root) or conversation_folders(root / "conversations")
    if not folders:
        raise StartupError(
            "The source is neither a folder of shinychat conversations, such as "
            ".shinychat/conversations, nor a URL, such as sqlite:///conversations.db."
        )
    hints = [*names, *(user_owner(name) for name in names)]
    parents = {parent.name for folder in folders for parent in folder.parents[:2]}
    real = {name: name_behind(name, hints) for name in sorted(parents)}
    found = Source([], [], [])
    found.problems.extend(
        f"{name}: whose folder this is cannot be told from its name. Say so with --name."
        for name in real
        if real[name] is None
    )
    for folder in folders:
        chat, owner = real[folder.parents[1].name], real[folder.parent.name]
        if chat and owner:
            key = Key(ConversationPartition(chat, owner), folder.name)
            found.conversations.append((key, functools.partial(_whole, folder)))
    return found


def _whole(folder: Path) -> Whole:
    return Whole(read_conversation(folder), results={})


def _target(settings: Settings, dry_run: bool, stack: ExitStack) -> Database | None:
    """None in a dry run, where there is no store yet."""
    try:
        return stack.enter_context(opened(settings, create=not dry_run))
    except NoStore:
        return None


def _as_the_app_names(owner: str) -> str:
    if is_namespaced(owner):
        return owner
    return browser_owner(owner) if _TOKEN.fullmatch(owner) else user_owner(owner)


def _summary(counts: Counter[str], noun: str, dry_run: bool) -> str:
    rest = "".join(f"; {counts[key]:,} {words}" for key, words in _OUTCOMES.items() if counts[key])
    return f"{'Would copy' if dry_run else 'Copied'} {counted(counts['new'], noun)}{rest}."
