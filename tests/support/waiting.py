import asyncio
import time


def until(condition, what="the condition"):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return found


async def eventually(condition):
    return await asyncio.to_thread(until, condition)
