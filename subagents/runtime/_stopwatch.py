"""The time that a delegation has worked, and its timeouts."""

import asyncio
import time
from collections.abc import Callable


class Stopwatch:
    """It starts with its first alarm."""

    def __init__(self, earlier_seconds: float = 0) -> None:
        self._counted = earlier_seconds
        self._since: float | None = None
        self._alarms: list[tuple[float, Callable[[], None]]] = []
        self._timers: list[asyncio.TimerHandle] = []

    @property
    def seconds(self) -> float:
        return self._counted + (0 if self._since is None else time.monotonic() - self._since)

    def ring_at(self, seconds: float, ring: Callable[[], None]) -> None:
        self.pause()
        self._alarms.append((seconds, ring))
        self.run()

    def run(self) -> None:
        if self._since is None and self._alarms:
            self._since = time.monotonic()
            later = asyncio.get_running_loop().call_later
            self._timers = [later(at - self._counted, ring) for at, ring in self._alarms]

    def pause(self) -> None:
        self._counted, self._since = self.seconds, None
        while self._timers:
            self._timers.pop().cancel()

    def end(self) -> None:
        self.pause()
        self._alarms = []
