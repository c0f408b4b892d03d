"""Gives memory back to the system once half of the visitors have left."""

import contextlib
import ctypes
import gc
import threading

from shiny import Session

# The later ones are for what a save or a tool still held at the first.
PAUSE_SECONDS = (3, 10, 30)
FEWEST_LEAVERS = 10


class Idle:
    """A session is a web of cycles, and an idle process never gets round to collecting them.

    Hosts such as Connect keep idle processes, and limit or bill their memory. The load test in
    `benchmarks` checks that it comes back.
    """

    def __init__(self) -> None:
        self._visitors = 0
        self._most = 0  # since memory was last given back
        self._called_off = threading.Event()

    def count(self, session: Session) -> None:
        self._visitors += 1
        self._most = max(self._most, self._visitors)
        if self._visitors == 1:
            self._called_off.set()
        session.on_ended(self._left)

    def _left(self) -> None:
        self._visitors -= 1
        is_empty = self._visitors == 0
        # A collection holds up those who stay, so it has to be worth it.
        if is_empty or self._visitors <= min(self._most / 2, self._most - FEWEST_LEAVERS):
            self._most = self._visitors
            self._called_off.set()
            self._called_off = threading.Event()
            pauses = PAUSE_SECONDS if is_empty else PAUSE_SECONDS[1:2]
            # Not a task: behind a live timer the loop keeps cancelled ones, and their sessions.
            threading.Thread(
                target=_give_back, args=[pauses, self._called_off], daemon=True
            ).start()


def _give_back(pauses: tuple[int, ...], called_off: threading.Event) -> None:
    for seconds in pauses:
        if called_off.wait(seconds):
            return
        gc.collect()
        with contextlib.suppress(AttributeError, OSError, TypeError):  # Only glibc has it.
            ctypes.CDLL(None).malloc_trim(0)
