"""Gives memory back to the system once the last visitor has left."""

import contextlib
import ctypes
import gc
import threading

from shiny import Session

# The later ones are for what a save or a tool still held at the first.
PAUSE_SECONDS = (3, 10, 30)


class Idle:
    """A session is a web of cycles, and an idle process never gets round to collecting them.

    Hosts such as Connect keep idle processes, and limit or bill their memory. The load test in
    `benchmarks` checks that it comes back.
    """

    def __init__(self) -> None:
        self._visitors = 0
        self._visited = threading.Event()

    def count(self, session: Session) -> None:
        self._visitors += 1
        self._visited.set()
        session.on_ended(self._left)

    def _left(self) -> None:
        self._visitors -= 1
        if self._visitors == 0:
            self._visited = threading.Event()
            # Not a task: behind a live timer the loop keeps cancelled ones, and their sessions.
            threading.Thread(target=_give_back, args=[self._visited], daemon=True).start()


def _give_back(visited: threading.Event) -> None:
    for seconds in PAUSE_SECONDS:
        if visited.wait(seconds):
            return
        gc.collect()
        with contextlib.suppress(AttributeError, OSError, TypeError):  # Only glibc has it.
            ctypes.CDLL(None).malloc_trim(0)
