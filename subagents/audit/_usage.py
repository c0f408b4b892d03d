"""Spend, failures and time: the rows that are stored, and the figures that are read."""

from dataclasses import dataclass
from datetime import UTC
from typing import Literal

from shinychat.types import ConversationRecord

from ..conversations import origin_of, title_usage_in
from ..records import DelegationRecord, Usage
from ..reports import worked_seconds
from ..runtime import LEAD
from ._items import is_message, lead_model_of
from ._tables import Row

By = Literal["owner", "agent", "model", "day"]

_FAILURES = ("failed", "timed_out", "limit_reached")


@dataclass(frozen=True, kw_only=True)
class Figures:
    """What one owner, agent, model or day has used.

    `cost` is in USD, and None if any of the tokens had no price. `known_cost` is that of the rest.
    `seconds` is the time that its delegations worked.
    """

    key: str
    requests: int
    total_tokens: int
    cost: float | None
    known_cost: float
    delegations: int
    failures: int
    seconds: float
    thumbs_up: int
    thumbs_down: int


def figures_from(row: Row) -> Figures:
    known_cost = round(row["known_cost"], 9)
    counts = ("key", "requests", "delegations", "failures", "thumbs_up", "thumbs_down")
    return Figures(
        total_tokens=row["input_tokens"] + row["cached_tokens"] + row["output_tokens"],
        cost=None if row["unpriced_tokens"] else known_cost,
        known_cost=known_cost,
        seconds=round(row["seconds"], 3),
        **{name: row[name] for name in counts},
    )


def used_by(item: DelegationRecord, conversation_id: str, origin: str = "") -> Row:
    """A message is named by its `origin`, so that one in a copy too counts once."""
    key, is_delegation = item.delegation_id, not is_message(item)
    return _amounts(item.usage) | {
        "item": key if is_delegation else f"{origin} {key}",
        "conversation_id": conversation_id,
        "day": f"{item.started_at.astimezone(UTC):%F}",
        "agent": item.agent,
        "model": item.model or "",
        "delegations": int(is_delegation),
        "failures": int(item.outcome.status in _FAILURES),
        "seconds": worked_seconds(item) if item.outcome.settled else 0,
    }


def used_for_title(stored: ConversationRecord) -> Row:
    return _amounts(title_usage_in(stored)) | {
        "item": f"{origin_of(stored, None)} title",
        "conversation_id": stored.id,
        "day": f"{stored.updated_at.astimezone(UTC):%F}",
        "agent": LEAD,
        "model": lead_model_of(stored),
        **dict.fromkeys(("delegations", "failures", "seconds"), 0),
    }


def _amounts(usage: Usage) -> Row:
    return usage.model_dump(exclude={"tool_calls", "cost"}) | {
        "known_cost": usage.cost or 0,
        "unpriced_tokens": usage.total_tokens if usage.cost is None else 0,
    }
