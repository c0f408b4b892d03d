"""Bounds a wait for the store, so that whoever waits is told."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

from ._errors import Refusal

T = TypeVar("T")

WAIT_SECONDS = 8.0


async def in_time(operation: Awaitable[T]) -> T:
    """Past the bound this raises, and the operation goes on."""
    task = asyncio.ensure_future(operation)
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
    await asyncio.wait([task], timeout=WAIT_SECONDS)
    if not task.done():
        raise Refusal("The store is not answering.")
    return task.result()
