"""Ways into an event loop, for code that blocks or is in another thread."""

import asyncio
import functools
import sys
import threading
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")


@functools.cache
def _script_loop() -> asyncio.AbstractEventLoop:
    # One loop for the process, since a provider's connections belong to the loop that made them.
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="subagents", daemon=True).start()
    return loop


def wait_for(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run async code for a script or a notebook. Ctrl-C cancels it."""
    loop = _script_loop()
    if _on_script_loop():
        coroutine.close()
        raise RuntimeError("A blocking call would wait for itself here. Await the async form.")

    async def outcome() -> T | SystemExit:
        try:
            return await coroutine
        except SystemExit as exit:  # It would end the loop, and leave the caller waiting.
            return exit

    future = asyncio.run_coroutine_threadsafe(outcome(), loop)
    try:
        result = future.result()
    finally:
        future.cancel()
    if isinstance(result, SystemExit):
        raise result
    return result


def on_loop(loop: asyncio.AbstractEventLoop | None, function: Callable[[], T]) -> T:
    """Call `function` in the loop's own thread, from any thread."""
    with suppress(RuntimeError):
        if asyncio.get_running_loop() is loop:
            loop = None
    if loop is None or not loop.is_running():
        return function()

    async def call() -> T:
        return function()

    return asyncio.run_coroutine_threadsafe(call(), loop).result()


def iterate(stream: AsyncGenerator[T, None]) -> Generator[T, None, None]:
    async def step() -> T:
        return await anext(stream)

    async def close() -> None:
        await stream.aclose()

    def items() -> Generator[Any, None, None]:
        try:
            yield  # A generator that has not started would not notice being closed.
            while True:
                yield wait_for(step())
        except StopAsyncIteration:
            return
        except GeneratorExit:
            # Collected on the loop's own thread, or at exit, it cannot wait for the loop.
            if not (_on_script_loop() or sys.is_finalizing()):
                wait_for(close())
            raise

    started = items()
    next(started)
    return started


def _on_script_loop() -> bool:
    return threading.current_thread().name == "subagents"
