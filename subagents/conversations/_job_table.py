"""What a store has to do for background jobs. Only that of `open_store` does."""

from collections.abc import Callable, Collection
from concurrent.futures import Future
from typing import Any, Literal, Protocol

from shinychat.types import ConversationPartition, ConversationStore

from .._stores import HasTables, tables_of

JobState = Literal["working", "asking", "parked", "unhosted"]

# Each has an "id", a "kind", and what that kind needs.
Letter = dict[str, Any]


class JobRow(Protocol):
    id: str
    partition: ConversationPartition
    conversation_id: str
    state: JobState
    stretch: int
    version: int
    inbox: list[Letter]
    progress: bytes


class JobEngine(Protocol):
    def launch(self, run: Callable[[str, int], Future[None]]) -> bool: ...


class JobTable(Protocol):
    engine: JobEngine

    async def add(
        self, partition: ConversationPartition, conv_id: str, id: str, progress: bytes, most: int
    ) -> bool: ...

    async def claim(self, id: str, stretch: int) -> JobRow | None: ...

    async def write(
        self, id: str, stretch: int, progress: bytes, state: JobState, handled: Collection[str]
    ) -> list[Letter] | None: ...

    async def inbox(self, id: str, stretch: int) -> list[Letter] | None: ...

    async def send(self, id: str, message: Letter) -> bool: ...

    async def start_unhosted(self, partition: ConversationPartition) -> None: ...

    async def remove(self, id: str) -> None: ...

    async def get(self, id: str) -> JobRow | None: ...

    async def versions(self, partition: ConversationPartition, conv_id: str) -> dict[str, int]: ...

    async def states(self, partition: ConversationPartition) -> list[tuple[str, JobState]]: ...


def job_table_of(store: ConversationStore) -> JobTable | None:
    return tables_of(store).jobs if isinstance(store, HasTables) else None
