"""What a store has to do to be questioned. Only that of `open_store` does."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Protocol

from shinychat.types import ConversationPartition, ConversationRecord, ConversationStore

from .._stores import HasTables, tables_of
from ..conversations import JobTable
from ._words import Word

Row = dict[str, Any]
Key = tuple[ConversationPartition, str]
Position = tuple[float, int]
IndexEntry = tuple[str, str, float, Sequence[str]]  # an item, its stamp, its time and its words


class Index(Protocol):
    async def stale(self, owner: str | None) -> list[Key]: ...

    async def is_fresh(self, partition: ConversationPartition, conv_id: str) -> bool: ...

    async def stamps(self, partition: ConversationPartition, conv_id: str) -> dict[str, str]: ...

    async def write(
        self,
        partition: ConversationPartition,
        conv_id: str,
        *,
        new: Sequence[IndexEntry],
        used: Sequence[Row],
        gone: Collection[str],
        revision: str | None,
    ) -> None: ...

    async def candidates(
        self,
        either: Sequence[Sequence[Word]],
        *,
        owner: str | None,
        period: tuple[float, float],
        before: Position | None,
        count: int,
    ) -> list[tuple[Key, str, Position]]: ...

    async def clear(self) -> None: ...


class UsageTable(Protocol):
    async def owners(self) -> list[str]: ...

    async def grouped(
        self, by: str, only: Mapping[str, str], days: tuple[str, str], without: Collection[str]
    ) -> list[Row]: ...


class AccessTable(Protocol):
    async def add(self, looks: Sequence[Row]) -> None: ...

    async def latest(self, owner: str | None, count: int | None) -> list[Row]: ...


class ShareTable(Protocol):
    async def add(
        self, partition: ConversationPartition, conv_id: str, id: str, terms: Row
    ) -> bool: ...

    async def get(self, id: str) -> tuple[ConversationPartition, str, Row] | None: ...

    async def of(self, partition: ConversationPartition, conv_id: str) -> dict[str, Row]: ...

    async def remove(self, partition: ConversationPartition, conv_id: str, id: str) -> None: ...


class Tables(Protocol):
    index: Index
    usage: UsageTable
    access: AccessTable
    shares: ShareTable
    jobs: JobTable
    watcher: object

    async def get_with_revision(
        self, partition: ConversationPartition, conv_id: str
    ) -> tuple[ConversationRecord, str] | None: ...

    async def get_leases(self) -> set[str]: ...

    async def get_result(
        self, partition: ConversationPartition, conv_id: str, sha256: str
    ) -> str | None: ...


def tables_in(store: ConversationStore) -> Tables:
    if not isinstance(store, HasTables):
        raise TypeError(f"store must come from open_store(), not be a {type(store).__name__}.")
    tables: Tables = tables_of(store)
    return tables
