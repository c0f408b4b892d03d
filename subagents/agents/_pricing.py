"""Finds the cost limits that cannot bind, because a model has no price."""

import functools
import logging
from collections.abc import Iterable, Iterator

from ..models import Model, Prices
from ..runtime import Agent, limits_cost, traits_of
from ._setup import setup_of

HOW_TO_PRICE = "Give it in SUBAGENTS_PRICES, or as prices=."

log = logging.getLogger("subagents")


def unpriced_under_a_limit(
    model: Model, agents: Iterable[Agent], prices: Prices, *, is_limited: bool
) -> list[str]:
    """The names of such models, from `model` down. Someone may have set a limit above it."""
    seen: set[tuple[int, str, bool]] = set()

    def below(model: Model, agents: Iterable[Agent], is_limited: bool) -> Iterator[Model]:
        if is_limited:
            yield model
        for agent in agents:
            key = (id(agent), model.name, is_limited)
            if key not in seen:
                seen.add(key)
                traits = traits_of(agent)
                own = Model(traits.chat.provider, {}) if traits.chat else model
                started = [*traits.agents, *setup_of(agent).helpers]
                yield from below(own, started, is_limited or limits_cost(agent.limits))

    models = {each.name: each for each in below(model, agents, is_limited)}
    return [name for name, each in models.items() if not each.has_price(prices)]


def no_price_warning(models: Iterable[str]) -> str:
    names = ", ".join(models)
    return f"The cost limit does not hold for {names}, whose price is unknown. {HOW_TO_PRICE}"


@functools.cache  # An app makes a lead for each visitor, and should say it once.
def warn_of(models: tuple[str, ...]) -> None:
    if models:
        log.warning("%s", no_price_warning(models))
