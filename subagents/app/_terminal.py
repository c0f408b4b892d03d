"""What the operator's commands share."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import TypeVar

import click
import psutil

from ..audit import Inquiry, Visitor, owner_scope
from ..history import user_owner
from ..records import clip, well_formed
from ..runtime import wait_for
from ..storage import Database, SqlStore, open_database
from ._settings import Settings
from ._stores import store_url
from ._viewer import VIEWING, Viewer

T = TypeVar("T")

# Escape sequences in a model's text would otherwise drive the operator's terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

store_option = click.option("--store", metavar="URL", help="By default, SUBAGENTS_STORE.")
owner_option = click.option(
    "--owner", help="Only this owner's: a user's name, or as `list` shows it."
)
disclosure_option = click.option(
    "--disclosure", metavar="full|outcomes|none", help="By default, SUBAGENTS_DISCLOSURE."
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Only say what would be done.")


def opened(settings: Settings, *, create: bool = False) -> closing[Database]:
    return closing(open_database(wait_for(store_url(settings)), create=create))


def operator(database: Database, settings: Settings) -> Inquiry:
    """They see what the app would show each owner, and the access log has their login."""
    name = f"operator:{psutil.Process().username()}"
    viewer = Viewer(name, settings.disclosure, is_auditor=True)
    visitor = Visitor(name, VIEWING, viewer, owner_scope, is_operator=True)
    return Inquiry(SqlStore(database), visitor, is_patient=True)


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def owners_named(name: str) -> list[str]:
    """An operator gives a user's name, or an owner as it is stored."""
    return [name, user_owner(name)]


def with_progress(items: Sequence[T], label: str) -> Iterator[T]:
    with click.progressbar(
        items, label=label, show_pos=True, file=sys.stderr, hidden=not items
    ) as bar:
        yield from bar


def one_line(text: str) -> str:
    return clip(" ".join(text[:1000].split()), 80)


def echo(text: str) -> None:
    click.echo(_CONTROL.sub(lambda found: ascii(found[0])[1:-1], well_formed(text)))
