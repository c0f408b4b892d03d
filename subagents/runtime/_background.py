"""Work that outlives the delegation that started it."""

import asyncio
import atexit
from collections.abc import Callable

from ._delegation import Delegation
from ._job import Job

EXIT_SECONDS = 30

# Also a strong reference, since nothing else may hold the work or its task.
under_way: set[Delegation] = set()


class BackgroundDelegation(Delegation):
    """It goes on when its parent ends."""

    def _join_parent(self, parent: Job) -> None:
        under_way.add(self)
        # Under another's budget, it must not hold up work that someone is waiting for.
        self.budget.in_background = parent.id is not None

    def _after_settling(self) -> None:
        under_way.discard(self)


async def finish_background(is_wanted: Callable[[Delegation], bool], seconds: float) -> None:
    await _finish(list(filter(is_wanted, under_way)), seconds)


async def _finish(works: list[Delegation], seconds: float) -> None:
    """Wait for these, and cancel what is left when the time is up."""
    try:
        if works:
            await asyncio.wait([asyncio.ensure_future(w.wait()) for w in works], timeout=seconds)
    finally:
        for work in works:
            work.stop("cancelled")


@atexit.register
def _finish_for_a_script() -> None:
    for work in list(under_way):
        if work.loop and work.loop.is_running():
            asyncio.run_coroutine_threadsafe(_finish([work], EXIT_SECONDS), work.loop).result()
