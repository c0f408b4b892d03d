"""Finds what the store of `open_store` can do beyond shinychat's, with no import of `storage`."""

from typing import Any, Protocol, runtime_checkable


@runtime_checkable
class HasTables(Protocol):
    def __subagents_tables__(self) -> Any: ...


def tables_of(store: HasTables) -> Any:
    """Each caller has a Protocol for the part that it uses."""
    return store.__subagents_tables__()
