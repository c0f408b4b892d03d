"""The `state` that is saved with one conversation. It passes the policy that records do."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Literal

import orjson
from pydantic import BaseModel

from ..records import CONVERSATION_KEY, DelegationRecord, Outcome, RedactionFault, Scope
from ..runtime import Change, StateLog
from ._access import Access

STATE_KEY = "subagents_state"

_UNREADABLE = "The saved state is damaged, or from a newer release. It is kept, and not added to."


class _InScope(BaseModel):
    scope: dict[str, Any]
    changes: list[Change]


class _Stored(BaseModel):
    format: Literal[1] = 1
    scopes: list[_InScope]


class SavedState:
    def __init__(self, value: object = None) -> None:
        self.value = value  # as it is stored
        self.problem: str | None = None
        self._logs: dict[bytes, StateLog] = {}  # by scope
        self._is_unreadable = not self._take_in(value)
        if self._is_unreadable:
            self.problem = _UNREADABLE

    def changes(self, scope: Scope) -> list[Change]:
        log = self._logs.get(_key_of(scope))
        return log.changes() if log else []

    def add(self, live: Iterable[Change], access: Access) -> None:
        saved = self._logs.get(_key_of(access.scope), StateLog())
        news = [change for change in live if saved.is_news(change)]
        allowed = [change_as_allowed(change, access) for change in news]
        if any(new.value and not kept.value for new, kept in zip(news, allowed, strict=True)):
            self.problem = "Some of the state was not saved: the policy's redactor took it out."
        self.take(access.scope, allowed)

    def take(self, scope: Scope, allowed: list[Change]) -> None:
        """Changes that have passed the policy."""
        if allowed and self._logs.setdefault(_key_of(scope), StateLog()).take(allowed):
            self._renew()

    def absorb(self, value: object) -> None:
        """What another tab or process has stored."""
        if value != self.value and value is not None and self._take_in(value):
            self._renew()

    def _take_in(self, value: object) -> bool:
        try:
            scopes = [] if value is None else _Stored.model_validate_json(str(value)).scopes
        except ValueError:
            return False
        for each in scopes:
            self._logs.setdefault(_key_of(each.scope), StateLog()).take(each.changes)
        return True

    def _renew(self) -> None:
        if not self._is_unreadable:
            logs = self._logs.items()
            scopes = [_InScope(scope=orjson.loads(key), changes=log.changes()) for key, log in logs]
            self.value = _Stored(scopes=scopes).model_dump_json(exclude_none=True)


def change_as_allowed(change: Change, access: Access) -> Change:
    """The redactor gets it as a typed answer. What that takes out is saved as deleted."""
    if change.value is None:
        return change
    data = {change.key: orjson.loads(change.value)}
    holder = DelegationRecord(
        delegation_id="state",
        agent="state",
        task="",
        started_at=datetime.fromtimestamp(change.at, UTC),
        outcome=Outcome(status="completed", answer=orjson.dumps(data).decode(), data=data),
    )
    value = None
    with suppress(RedactionFault):
        allowed = access.redacted(holder).outcome.data
        if isinstance(allowed, dict) and change.key in allowed:
            value = orjson.dumps(allowed[change.key]).decode()
    return change.model_copy(update={"value": value})


def _key_of(scope: Scope) -> bytes:
    """Without the conversation's id, so that a copy has its original's state."""
    own = {name: value for name, value in scope.items() if name != CONVERSATION_KEY}
    return orjson.dumps(own, option=orjson.OPT_SORT_KEYS)
