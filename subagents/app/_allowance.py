"""Each owner's daily limits, counted in the store so that all tabs and processes share them."""

import asyncio
import logging
from collections.abc import Callable
from datetime import UTC, datetime

from storage import Spent, SqlStore, StoreError, Tables

from .._errors import LimitReached
from .._stores import tables_of
from ..history import USER, anywhere
from ._settings import Settings

SHARED = "not signed in"  # No owner has this name, since each has a prefix.

log = logging.getLogger("subagents")


def daily_allowance(
    store: SqlStore, owner: Callable[[], str], settings: Settings
) -> "DailyAllowance | None":
    return DailyAllowance(store, owner, settings) if settings.has_daily_limits else None


def today() -> str:
    return f"{datetime.now(UTC):%Y-%m-%d}"


class DailyAllowance:
    def __init__(self, store: SqlStore, owner: Callable[[], str], settings: Settings) -> None:
        self._tables: Tables = tables_of(store)
        self._whose = owner
        self._limits = settings
        self.refusing = False
        self.limits_cost = bool(settings.daily_cost)
        self._stored = Spent()  # as last read
        self._unsent = Spent()
        self._turn = asyncio.Lock()
        self._tasks: set[asyncio.Task[None]] = set()

    async def take_reply(self) -> None:
        """If the store cannot be reached this raises, so an outage lifts no limit."""
        await self._send()

        def take(spent: Spent) -> Spent:
            limit = self._limits.daily_replies
            if limit and spent.replies >= limit:
                raise _used_up(f"{limit:,} {'reply' if limit == 1 else 'replies'}")
            self._check(spent)
            return _sum(spent, Spent(replies=1))

        self.refusing = True
        self._stored = await self._tables.spend(self._account(), today(), take)
        self.refusing = False

    async def before_request(self) -> None:
        if self._limits.daily_tokens or self._limits.daily_cost:
            await self._send()
            self._check(_sum(self._stored, self._unsent))

    def charge(self, tokens: int, cost: float) -> None:
        self._unsent = _sum(self._unsent, Spent(tokens=tokens, cost=cost))
        self._send()

    def _account(self) -> str:
        owner = anywhere(self._whose)
        return SHARED if self._limits.daily_shared and not owner.startswith(USER) else owner

    def _send(self) -> "asyncio.Future[None]":
        """It goes on if the reply is stopped. After a failure, the next one carries the rest."""

        async def send() -> None:
            async with self._turn:
                sent = self._unsent
                try:
                    self._stored = await self._tables.spend(
                        self._account(), today(), lambda spent: _sum(spent, sent)
                    )
                except StoreError as error:
                    log.warning("Spending was not counted yet. %s", error)
                else:
                    self._unsent = _sum(self._unsent, sent, sign=-1)

        task = asyncio.create_task(send())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return asyncio.shield(task)

    def _check(self, spent: Spent) -> None:
        tokens = self._limits.daily_tokens
        if tokens and spent.tokens >= tokens:
            raise _used_up(f"{tokens:,} tokens")
        cost = self._limits.daily_cost
        if cost and spent.cost >= cost:
            raise _used_up(f"{cost:g} USD")


def _sum(a: Spent, b: Spent, sign: int = 1) -> Spent:
    return Spent(a.replies + sign * b.replies, a.tokens + sign * b.tokens, a.cost + sign * b.cost)


def _used_up(limit: str) -> LimitReached:
    return LimitReached(f"You have reached your daily limit of {limit}. It resets at 00:00 UTC.")
