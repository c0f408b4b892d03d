"""Bounds a wait for the store. shinychat waits inside effects, which hold up every session."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar
from weakref import WeakKeyDictionary

from shinychat.types import ConversationStore

from .._errors import Refusal

T = TypeVar("T")

WAIT_SECONDS = 8.0
# While anything is overdue the store is likely stuck, and each tab must not wait in full.
STUCK_WAIT_SECONDS = 0.5

_overdue: WeakKeyDictionary[ConversationStore, set[object]] = WeakKeyDictionary()


async def in_time(store: ConversationStore, operation: Awaitable[T]) -> T:
    """Past the bound this raises, and the operation goes on."""
    overdue = _overdue.setdefault(store, set())
    task = asyncio.ensure_future(operation)
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
    await asyncio.wait([task], timeout=STUCK_WAIT_SECONDS if overdue else WAIT_SECONDS)
    if not task.done():
        overdue.add(task)
        task.add_done_callback(overdue.discard)
        raise Refusal("The store is not answering.")
    return task.result()
