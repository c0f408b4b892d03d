"""Each owner's daily limits, counted in the store so that all tabs and processes share them."""

import asyncio
import logging
import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple, Protocol

from .._errors import LimitReached
from .._exceptions import outline
from .._stores import HasTables, tables_of
from ._place import is_only_a_browser

SHARED = "not signed in"  # in place of an owner

log = logging.getLogger("subagents")


@dataclass(frozen=True, kw_only=True)
class DailyLimits:
    """What one owner may use in a day, over all their tabs. The day ends at 00:00 UTC.

    Args:
        replies: The most messages that are answered.
        tokens: The most tokens, of the lead and its subagents.
        cost: The most US dollars.
        shared: All visitors who are known only by their browser count as one owner.

    Example:
        >>> subagent_chat(lead=lead, requester=me, store=store, daily_limits=DailyLimits(cost=2))
    """

    replies: int | None = None
    tokens: int | None = None
    cost: float | None = None
    shared: bool = False

    def __post_init__(self) -> None:
        for name, kind in (("replies", int), ("tokens", int), ("cost", int | float)):
            limit = getattr(self, name)
            is_number = isinstance(limit, kind) and not isinstance(limit, bool)
            if limit is not None and not (is_number and 0 < limit < math.inf):
                whole = "whole " if kind is int else ""
                raise ValueError(f"{name} must be a {whole}number above 0, or None, not {limit!r}.")


class Spent(NamedTuple):
    replies: int = 0
    tokens: int = 0
    cost: float = 0


class DailyCounts(Protocol):
    async def spend(self, owner: str, day: str, change: Callable[[Spent], Spent]) -> Spent: ...


def today() -> str:
    return f"{datetime.now(UTC):%Y-%m-%d}"


class DailyAllowance:
    def __init__(self, store: object, owner: Callable[[], str], limits: DailyLimits) -> None:
        if not isinstance(limits, DailyLimits):
            raise TypeError(f"daily_limits must be a DailyLimits, not {type(limits).__name__}.")
        if not isinstance(store, HasTables):
            raise ValueError("daily_limits needs a store from open_store(), to count in.")
        self._tables: DailyCounts = tables_of(store)
        self._whose = owner
        self._limits = limits
        self.refusing = False
        self.limits_cost = bool(limits.cost)
        self._stored = Spent()  # as last read
        self._unsent = Spent()
        self._turn = asyncio.Lock()
        self._tasks: set[asyncio.Task[None]] = set()

    async def take_reply(self) -> None:
        """If the store cannot be reached this raises, so an outage lifts no limit."""
        await self._send()

        def take(spent: Spent) -> Spent:
            limit = self._limits.replies
            if limit and spent.replies >= limit:
                raise _used_up(f"{limit:,} {'reply' if limit == 1 else 'replies'}")
            self._check(spent)
            return _sum(spent, Spent(replies=1))

        self.refusing = True
        self._stored = await self._tables.spend(self._account(), today(), take)
        self.refusing = False

    async def before_request(self) -> None:
        if self._limits.tokens or self._limits.cost:
            await self._send()
            self._check(_sum(self._stored, self._unsent))

    def charge(self, tokens: int, cost: float) -> None:
        self._unsent = _sum(self._unsent, Spent(tokens=tokens, cost=cost))
        self._send()

    def _account(self) -> str:
        owner = self._whose()
        return SHARED if self._limits.shared and is_only_a_browser(owner) else owner

    def _send(self) -> "asyncio.Future[None]":
        """It goes on if the reply is stopped. After a failure, the next one carries the rest."""

        async def send() -> None:
            async with self._turn:
                sent = self._unsent
                try:
                    self._stored = await self._tables.spend(
                        self._account(), today(), lambda spent: _sum(spent, sent)
                    )
                except Exception as error:
                    log.warning("Spending was not counted yet: %s.", outline(error))
                else:
                    self._unsent = _sum(self._unsent, sent, sign=-1)

        task = asyncio.create_task(send())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return asyncio.shield(task)

    def _check(self, spent: Spent) -> None:
        tokens = self._limits.tokens
        if tokens and spent.tokens >= tokens:
            raise _used_up(f"{tokens:,} tokens")
        cost = self._limits.cost
        if cost and spent.cost >= cost:
            raise _used_up(f"{cost:g} USD")


def _sum(a: Spent, b: Spent, sign: int = 1) -> Spent:
    return Spent(a.replies + sign * b.replies, a.tokens + sign * b.tokens, a.cost + sign * b.cost)


def _used_up(limit: str) -> LimitReached:
    return LimitReached(f"You have reached your daily limit of {limit}. It resets at 00:00 UTC.")
