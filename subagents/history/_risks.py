"""Tells an app's author, once, how its store could lose conversations."""

import functools
import logging
from pathlib import Path

from shinychat.types import ConversationStore

from .._stores import HasTables, tables_of
from .._threads import keep_task
from ._owner import is_deployed, posit_product
from ._shinychat import folder_of, is_in_memory

ADVICE = "Use a PostgreSQL database: in SUBAGENTS_STORE for the app, or open_store() for your own."

log = logging.getLogger("subagents")


@functools.cache
def warn_once(warning: str) -> None:
    log.warning("%s", warning)


def risk_of_place(path: Path, *, may_be_shared: bool = False) -> str | None:
    where = f"Conversations are kept in {path}"
    in_bundle = path.resolve().is_relative_to(Path.cwd().resolve())
    if posit_product() == "CONNECT_CLOUD" or (is_deployed() and in_bundle):
        return f"{where}, on a temporary disk: the next deploy may erase them. {ADVICE}"
    if may_be_shared:
        return f"{where}, on a disk that hosts may share, where SQLite can be damaged. {ADVICE}"
    return None


def warn_of_risks(store: ConversationStore, max_store_bytes: int | None) -> None:
    """`max_store_bytes` is shinychat's own limit."""
    if max_store_bytes is not None:
        warn_once(
            f"Past {max_store_bytes / 1024**2:g} MB, shinychat deletes an owner's oldest "
            "conversations, and tells nobody. Give it HistoryOptions(max_store_mb=None)."
        )
    if is_deployed():
        keep_task(_warn_of_a_redeploy(store))


async def _warn_of_a_redeploy(store: ConversationStore) -> None:
    if is_in_memory(store):
        warn_once(f"Conversations are kept in memory, and go with their process. {ADVICE}")
    path = tables_of(store).file if isinstance(store, HasTables) else await folder_of(store)
    risk = risk_of_place(path) if path else None
    if risk:
        warn_once(risk)
