"""Limits, and the budgets that hold a tree of work to them."""

import asyncio
from collections import defaultdict
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field

from .._errors import LimitReached
from ..records import Usage

Count = Annotated[int, Field(ge=0)]
Amount = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Positive = Annotated[int, Field(gt=0)]


class Limits(BaseModel):
    """Bounds on one reply, or one `delegate()` call, and on all that it starts.

    `None` lifts a limit. On a Subagent only the limits that are named apply, to that agent
    and those below it, and the lead's still hold.

    Args:
        max_requests: Requests to models.
        max_tool_calls: Calls to tools, delegations included.
        max_tokens: Tokens sent and received.
        max_cost: In USD, for the models that have a price.
        timeout: In seconds.
        max_depth: Levels of subagents.
        max_delegations: Delegations started.
        max_concurrency: Subagents at work at once. The others wait.

    Example:
        >>> LeadAgent(client, subagents=[...], limits=Limits(max_cost=0.50, timeout=60))
    """

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)

    max_requests: Positive | None = 300
    max_tool_calls: Count | None = 1_000
    max_tokens: Positive | None = 5_000_000
    max_cost: Amount | None = 10.0  # USD
    timeout: Amount | None = 1_800.0  # seconds
    max_depth: Count | None = 4
    max_delegations: Count | None = 128
    max_concurrency: Positive | None = 64


def limits_cost(limits: Limits | None) -> bool:
    """By someone's choice. The default limit is no reason to warn of every local model."""
    return bool(limits and "max_cost" in limits.model_fields_set and limits.max_cost)


def check_limits(limits: object) -> None:
    if not isinstance(limits, Limits | None):
        raise TypeError(f"limits must be a Limits, not {type(limits).__name__}.")


class Budget:
    """What one job and its subtree have used. A use is charged to every budget above it too.

    Nothing here awaits between a check and its charge, so parallel jobs cannot overrun.
    """

    def __init__(self, limits: dict[str, float], parent: "Budget | None" = None) -> None:
        self._limits = limits
        self.used: dict[str, float] = defaultdict(float)
        self.parent = parent  # A handoff's changes with each reply.
        self.in_background = False
        self.limits_cost: bool = bool(parent and parent.limits_cost)
        self.timeout = limits.get("timeout")
        slots = limits.get("max_concurrency")
        self.slots = asyncio.Semaphore(int(slots)) if slots else None
        self._held: list[asyncio.Semaphore] = []

    @classmethod
    def of(cls, limits: Limits) -> Self:
        budget = cls(limits.model_dump(exclude_none=True))
        budget.limits_cost = limits_cost(limits)
        return budget

    @property
    def chain(self) -> "list[Budget]":
        return [self, *(self.parent.chain if self.parent else ())]

    def for_child(self, limits: Limits | None, defaults: Limits | None = None) -> "Budget":
        """Charge one more delegation, and return its budget."""
        for depth, budget in enumerate(self.chain):
            budget.check("max_depth", depth)
        self._take("max_delegations")
        return self.within(limits, defaults)

    def within(self, limits: Limits | None, defaults: Limits | None = None) -> "Budget":
        """A budget under this one, with the limits that are named."""
        named = limits.model_dump(exclude_unset=True, exclude_none=True) if limits else {}
        child = Budget((defaults.model_dump(exclude_none=True) if defaults else {}) | named, self)
        child.limits_cost |= limits_cost(limits)
        return child

    def take_request(self) -> None:
        # A request's tokens are known only when it ends, so these two stop the next one.
        for budget in self.chain:
            for name in ("max_tokens", "max_cost"):
                budget.check(name, budget.used[name])
        self._take("max_requests")

    def take_tool_call(self) -> None:
        self._take("max_tool_calls")

    def charge(self, name: str, amount: float) -> None:
        for budget in self.chain:
            budget.used[name] += amount

    def charge_usage(self, usage: Usage) -> None:
        """What was used in an earlier process."""
        self.charge("max_requests", usage.requests)
        self.charge("max_tool_calls", usage.tool_calls)
        self.charge("max_tokens", usage.total_tokens)
        self.charge("max_cost", usage.cost or 0)

    def out_of_time(self) -> LimitReached:
        return LimitReached(f"Stopped at the limit timeout={self.timeout:g} seconds.")

    def one_at_a_time(self) -> None:
        """For all that is below it. Call it before any of that starts."""
        self.slots = asyncio.Semaphore(1)

    def must_queue(self) -> bool:
        return any(slots.locked() for slots in self._wanted_slots())

    async def take_slot(self) -> None:
        """Wait for a turn to work. Inner limits come first, so the waits form no cycle."""
        for slots in self._wanted_slots():
            await slots.acquire()
            self._held.append(slots)

    def give_up_slot(self) -> None:
        while self._held:
            self._held.pop().release()

    def _wanted_slots(self) -> list[asyncio.Semaphore]:
        if any(budget.in_background for budget in self.chain):
            return []  # It must not hold up work that someone is waiting for.
        above = (budget.slots for budget in self.chain[1:])
        return [slots for slots in above if slots and slots not in self._held]

    def _take(self, name: str) -> None:
        for budget in self.chain:
            budget.check(name, budget.used[name])
        self.charge(name, 1)

    def check(self, name: str, used: float) -> None:
        if name in self._limits and used >= self._limits[name]:
            raise LimitReached(f"Stopped at the limit {name}={self._limits[name]}.")
