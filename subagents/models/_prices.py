"""What a request costs."""

import functools
import re
from collections.abc import Mapping
from typing import Annotated, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from ._chatlas import listed_price

Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Price(BaseModel):
    """In USD for a million tokens. With no price of their own, cached tokens cost as input."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    input: Dollars
    output: Dollars
    cached: Dollars | None = None


Prices = Mapping[str, Price]


class Tokens(NamedTuple):
    input: int  # all that were not read from a cache
    output: int
    cached: int = 0
    written: int = 0  # the part of `input` that was written to a cache
    surcharge: float = 0  # for that writing, as a number of input tokens

    @property
    def counts(self) -> tuple[int, int, int]:
        """As chatlas has them on a turn."""
        return self.input, self.output, self.cached

    def cost_at(self, price: Price) -> float:
        cached = price.input if price.cached is None else price.cached
        sent = (self.input + self.surcharge) * price.input + self.cached * cached
        return (sent + self.output * price.output) / 1e6


_PRICES = TypeAdapter(dict[str, Price])


def as_prices(given: object) -> dict[str, Price]:
    try:
        return _PRICES.validate_python({} if given is None else given)
    except ValidationError as error:
        fault = error.errors()[0]
        where = "".join(f"{part}: " for part in fault["loc"])
        example = '{"my-model": {"input": 3, "output": 15}}'
        raise ValueError(f"Give prices as in {example}. {where}{fault['msg']}") from None


def given_price(prices: Prices, provider: str, model: str) -> Price | None:
    """Under the model's name, with or without its provider's before it."""
    for name, price in prices.items():
        if name.endswith(f"/{model}") and _is_the_same(name.removesuffix(model), provider):
            return price
    return prices.get(model)


def _is_the_same(named: str, provider: str) -> bool:
    """People write "bedrock" and "openai-completions" for "AWS/Bedrock" and "OpenAI"."""
    first, second = (re.sub(r"\W", "", name).lower() for name in (named, provider))
    return first in second or second in first


@functools.lru_cache(maxsize=256)
def known_price(provider: str, model: str, tier: str = "") -> Price | None:
    listed = listed_price(provider, model, tier)
    if not listed:
        return None
    return Price(
        input=listed.get("input", 0),
        output=listed.get("output", 0),
        cached=listed.get("cached_input"),
    )


def claude_surcharge(written: int, for_an_hour: int) -> float:
    """To cache for five minutes costs 1.25 times the input price, and for an hour twice."""
    return 0.25 * (written - for_an_hour) + for_an_hour
