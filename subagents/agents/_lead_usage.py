"""What the lead's own requests have used, as its turns tell it."""

from collections.abc import Iterable, Iterator

from chatlas import AssistantTurn, ContentToolRequest, Turn

from ..models import Model, remarks_in
from ..records import Usage
from ..runtime import total, usage_of

_UNKEPT = "unkept_usage"
_TOKENS = ("input_tokens", "cached_tokens", "output_tokens")


def lead_usage_in(turns: Iterable[Turn]) -> Usage:
    """A request that was cut off left no figures."""
    return total(usage for turn in turns for usage in _usages_in(turn))


def with_all_usage(turns: list[Turn], used: Usage, model: Model) -> list[Turn]:
    """A reply's turns, with a remark for any request that was paid for and gave no turn."""
    kept = lead_usage_in(turns)
    answers = [turn for turn in turns if turn.role == "assistant"]
    if used.total_tokens <= kept.total_tokens or not answers:
        return turns
    rest = {name: max(0, getattr(used, name) - getattr(kept, name)) for name in _TOKENS}
    cost = None if used.cost is None else used.cost - (kept.cost or 0)
    unkept = Usage(requests=max(0, used.requests - kept.requests), cost=cost, **rest)
    last = answers[-1]
    contents = [*last.contents, model.remark(_UNKEPT, unkept.model_dump())]
    return [
        turn.model_copy(update={"contents": contents}) if turn is last else turn for turn in turns
    ]


def _usages_in(turn: Turn) -> Iterator[Usage]:
    # One with no tokens at all was made here, as for a message to @name.
    if isinstance(turn, AssistantTurn) and any(turn.tokens or ()):
        calls = sum(isinstance(content, ContentToolRequest) for content in turn.contents)
        yield usage_of(turn).model_copy(update={"tool_calls": calls})
    yield from map(Usage.model_validate, remarks_in(turn, _UNKEPT))
