"""Counts and adds up usage."""

from collections.abc import Iterable, Sequence
from operator import attrgetter

from ..models import AnyTurn
from ..records import Usage

_COUNTS = ("requests", "tool_calls", "input_tokens", "cached_tokens", "output_tokens")


def usage_of(turn: AnyTurn) -> Usage:
    sent, received, cached = (max(0, int(n or 0)) for n in turn.tokens or (0, 0, 0))
    return Usage(
        requests=1, input_tokens=sent, output_tokens=received, cached_tokens=cached, cost=turn.cost
    )


def total(usages: Iterable[Usage]) -> Usage:
    """The cost is unknown if that of any tokens is."""
    parts = list(usages)
    costs = [usage.cost for usage in parts if usage.cost is not None or usage.total_tokens]
    known = [cost for cost in costs if cost is not None]
    counts = {name: sum(map(attrgetter(name), parts)) for name in _COUNTS}
    return Usage(**counts, cost=sum(known) if known and len(known) == len(costs) else None)


def joined(turns: Sequence[AnyTurn]) -> AnyTurn:
    """One turn, of the parts in which a provider has sent it."""
    if len(turns) == 1:
        return turns[0]
    used = total(map(usage_of, turns))
    whole = {
        "contents": [content for turn in turns for content in turn.contents],
        "tokens": (used.input_tokens, used.output_tokens, used.cached_tokens),
        "cost": used.cost,
    }
    return turns[-1].model_copy(update=whole)
