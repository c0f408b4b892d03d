"""Work that outlives the delegation that started it."""

import asyncio
import atexit
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._delegation import Delegation

EXIT_SECONDS = 30

# Also a strong reference, since nothing else may hold the work or its task.
under_way: "set[Delegation]" = set()


async def finish(works: "list[Delegation]", seconds: float) -> None:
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
            asyncio.run_coroutine_threadsafe(finish([work], EXIT_SECONDS), work.loop).result()
