"""Every change to a conversation's `state`, each with the place among its turns where it was made.

A branch has the changes whose places are on it. So an edit undoes those that came after it.
"""

import hashlib
import threading
import time
from collections.abc import Iterable, Sequence, Set as AbstractSet
from typing import NamedTuple

from chatlas import Turn
from pydantic import BaseModel

from ..records import utf8_size
from ._marks import anchors_in

MAX_STATE_BYTES = 4_000_000
_BYTES_OF_A_CHANGE = 100  # beside its key and value

START = ""  # the place before the first message


class Change(BaseModel, frozen=True):
    place: str  # a reply's anchor, or one of `places_after`
    key: str
    value: str | None = None  # JSON text. None if the key was deleted.
    at: float

    @property
    def slot(self) -> tuple[str, str]:
        return self.place, self.key

    @property
    def size(self) -> int:
        return _BYTES_OF_A_CHANGE + utf8_size(self.key) + utf8_size(self.value or "")


class StateLog:
    """It keeps the last change to each key at each place. Any thread may use it."""

    def __init__(self, changes: Iterable[Change] = ()) -> None:
        self._lock = threading.Lock()
        self._changes: dict[tuple[str, str], Change] = {}
        self._joined: StateLog | None = None
        self.take(changes)

    def changes(self) -> list[Change]:
        """Oldest first."""
        with self._lock:
            return sorted(self._changes.values(), key=lambda change: change.at)

    def take(self, changes: Iterable[Change]) -> bool:
        """Those made elsewhere. Returns whether any was news."""
        with self._lock:
            news = [change for change in changes if self._is_news(change)]
            self._changes |= {change.slot: change for change in news}
        return bool(news)

    def join(self, other: "StateLog") -> None:
        """From now on the two are one, for work that holds either."""
        with self._lock:
            other.take(self._changes.values())
            self._joined = other  # which may be held only weakly elsewhere
            self._lock, self._changes = other._lock, other._changes  # noqa: SLF001

    def is_news(self, change: Change) -> bool:
        with self._lock:
            return self._is_news(change)

    def write(self, place: str, key: str, value: str | None) -> None:
        with self._lock:
            latest = max((change.at for change in self._changes.values()), default=0)
            new = Change(place=place, key=key, value=value, at=max(time.time(), latest + 1e-6))
            changes = self._changes | {new.slot: new}
            if value and sum(change.size for change in changes.values()) > MAX_STATE_BYTES:
                raise ValueError(
                    f"state[{key!r}] was not set. A conversation's state may take "
                    f"{MAX_STATE_BYTES:,} bytes as JSON, with the values that earlier replies left."
                )
            self._changes[new.slot] = new

    def _is_news(self, change: Change) -> bool:
        known = self._changes.get(change.slot)
        return known is None or known.at < change.at


class StateOnBranch:
    """As the work at one place sees it: the end of `turns`, or the reply with that `anchor`."""

    def __init__(
        self, log: StateLog, turns: Sequence[Turn], anchor: str | None, also: Iterable[str] = ()
    ) -> None:
        self._log = log
        self._turns = list(turns)
        self._anchor = anchor
        self._also = also
        self._found: _Places | None = None

    def changes(self) -> dict[str, Change]:
        """The last to each key."""
        changes = self._log.changes()
        places = self._places().all if changes else ()
        return {change.key: change for change in changes if change.place in places}

    def write(self, key: str, value: str | None) -> None:
        self._log.write(self._places().own, key, value)

    def _places(self) -> "_Places":
        """Found late, since most work has no use for the state."""
        if self._found is None:
            ends = [START, *places_after(self._turns)]
            own = self._anchor or ends[-1]
            self._found = _Places(own, {own, *ends, *anchors_in(self._turns), *self._also})
        return self._found


class _Places(NamedTuple):
    own: str
    all: AbstractSet[str]


def places_after(turns: Sequence[Turn]) -> list[str]:
    """For each turn, a digest of all that was said up to its end."""
    digest, places = hashlib.sha256(), []
    for turn in turns:
        digest.update(turn.text.encode("utf-8", "replace") + b"\0")
        places.append(digest.hexdigest()[:16])
    return places
