"""The way off the event loop, for code that blocks."""

import asyncio
import contextvars
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")

_kept_tasks: set[asyncio.Task[None]] = set()


async def in_thread(function: Callable[[], T]) -> T:
    """Run blocking code in a thread of its own.

    A pool would queue the tools of one turn behind each other, and one that hangs would
    keep the process from exiting.
    """
    future: Future[T] = Future()

    def work() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function())
            except BaseException as error:
                # These would end the event loop, or never arrive, if they were passed on.
                fatal = isinstance(error, StopIteration) or not isinstance(error, Exception)
                future.set_exception(RuntimeError(repr(error)) if fatal else error)

    threading.Thread(target=contextvars.copy_context().run, args=[work], daemon=True).start()
    return await asyncio.wrap_future(future)


def keep_task(
    work: Coroutine[Any, Any, None], context: contextvars.Context | None = None
) -> "asyncio.Task[None]":
    """Start a task that nobody awaits. The loop itself would hold it only weakly."""
    task = asyncio.create_task(work, context=context)
    _kept_tasks.add(task)
    task.add_done_callback(_kept_tasks.discard)
    return task
