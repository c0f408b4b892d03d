"""One request to a model."""

import secrets
from collections.abc import Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import orjson
from chatlas import AssistantTurn, ContentToolRequest, SystemTurn, Turn
from chatlas.types import Content, ContentImage, ContentJson, ContentText, ContentThinking
from pydantic import BaseModel

from .._errors import describe
from ..records import note_secret
from ..tools import AnyTool
from ._anthropic import Messages
from ._api import Answer, Api, Request
from ._bedrock import Converse
from ._chatlas import (
    STRUCTURED_TOOL,
    AnyChat,
    AnyProvider,
    api_key_of,
    count_in_chatlas,
    has_own_code,
    has_own_prices,
    model_params,
    protocol_of,
)
from ._completions import Completions
from ._faults import Transient, is_whole
from ._google import Gemini
from ._google_config import fields_of
from ._other import Other
from ._output import Emit, Output
from ._prices import Price, Prices, Tokens, given_price, known_price
from ._remarks import Remark, latest_remarks, remark
from ._responses import Responses
from ._sendable import OUR_ID, with_replay_closed
from ._tracing import chat_span, record_answer

AnyTurn = AssistantTurn[Any]

_APIS: dict[str | None, type[Api]] = {
    api.name: api for api in (Completions, Responses, Messages, Gemini, Converse)
}
_INVALID_CALL = "The model wrote a tool call with invalid JSON, or the call was cut short."
# The parameters that hold an agent's own tools, prompt or context, in any of the APIs.
_OWN = {
    *("tools", "tool_choice", "tool_config", "toolConfig", "parallel_tool_calls"),
    *("system", "instructions", "system_instruction"),
    *("previous_response_id", "conversation", "cached_content"),
}


@dataclass(frozen=True)
class Model:
    """A provider, and the parameters of each request. Agents share it and never close it."""

    provider: AnyProvider
    params: dict[str, Any]

    @classmethod
    def of(cls, chat: AnyChat) -> Self:
        note_secret("api_key", api_key_of(chat.provider))
        standard = chat.provider.translate_model_params(model_params(chat))  # type: ignore[arg-type]
        given = dict(chat.kwargs_chat)
        if protocol_of(chat.provider) == Gemini.name:
            given["config"] = fields_of(given.get("config"))
        for name in ("config", "extra_body", "inferenceConfig"):  # Standard ones can be in these.
            if standard.get(name):
                given[name] = {**standard[name], **(given.get(name) or {})}
        return cls(chat.provider, {**standard, **given})

    @property
    def name(self) -> str:
        return f"{self.provider.name}/{self.provider.model}"

    def for_child(self) -> Self:
        """Without the parameters that are about the parent's own tools, prompt or context."""
        params = _without_own(self.params)
        if protocol_of(self.provider) == Gemini.name:
            params["config"] = _without_own(fields_of(params.get("config")))
        return replace(self, params=params)

    def remark(self, kind: str, value: Any, *, shown: str = "") -> Remark:
        """For a turn to carry. It holds for this model alone."""
        return remark(kind, value, about=self.name, api=protocol_of(self.provider), shown=shown)

    def cost_of(self, tokens: Tokens, prices: Prices) -> float | None:
        """Of a request that the provider has reported nothing for."""
        return self._cost(Answer(tokens=tokens), prices)

    def has_price(self, prices: Prices) -> bool:
        if self.provider.name == "OpenRouter" or self._price(Answer(), prices):
            return True  # OpenRouter reports each request's cost.
        with suppress(Exception):  # A provider of one's own may know, or may need a response.
            return self.provider.value_cost(None, (1, 1, 0)) is not None
        return False

    async def request(
        self,
        prompt: str | None,
        turns: Sequence[Turn],
        tools: Sequence[AnyTool],
        emit: Emit,
        *,
        prices: Prices | None = None,
        conversation_id: str | None = None,
        data_model: type[BaseModel] | None = None,
    ) -> AnyTurn:
        """One assistant turn, which `emit` is given as it is written. No tool is run.

        Raises `Transient` if another try may work. A turn that was cut off is returned, less
        any call that it broke off in: see `cut_off`.
        """
        _, known = next(latest_remarks(turns, "quirks", about=self.name), (0, []))
        params = dict(self.params)
        request = Request(
            provider=self.provider,
            model_name=self.name,
            stream=params.pop("stream", True),
            params=params,
            turns=[SystemTurn(prompt), *turns] if prompt else turns,
            tools=tools,
            data_model=data_model,
            quirks=frozenset(known),
        )
        with chat_span(request, conversation_id) as span:
            answer = await _answer_to(request, Output(emit))
            turn = self._as_turn(answer, prices or {})
            record_answer(span, answer, turn)
            if answer.has_broken_call and is_whole(answer.finish_reason):
                raise Transient(_INVALID_CALL, spent=turn)
        if data_model and is_whole(answer.finish_reason):
            turn.contents = _structured(turn.contents)
        if answer.quirks != request.quirks:
            turn.contents.append(self.remark("quirks", sorted(answer.quirks)))
        return turn

    def _as_turn(self, answer: Answer, prices: Prices) -> AnyTurn:
        _give_ids(answer.contents)
        tokens = answer.tokens and answer.tokens.counts
        if tokens:
            count_in_chatlas(self.provider, tokens)
        return AssistantTurn(
            answer.contents,
            tokens=tokens,
            cost=self._cost(answer, prices),
            finish_reason=answer.finish_reason,
            completion=answer.completion,
        )

    def _cost(self, answer: Answer, prices: Prices) -> float | None:
        is_given = given_price(prices, self.provider.name, self.provider.model)
        if answer.cost is not None and not is_given:
            return answer.cost
        if answer.tokens and not is_given and has_own_prices(self.provider):
            return self.provider.value_cost(answer.completion, answer.tokens.counts)
        price = self._price(answer, prices)
        return answer.tokens.cost_at(price) if price and answer.tokens else None

    def _price(self, answer: Answer, prices: Prices) -> Price | None:
        provider = self.provider.name
        for model in filter(None, (answer.priced_as, self.provider.model, answer.model)):
            given = given_price(prices, provider, model)
            price = given or known_price(provider, model, answer.tier)
            if price:
                return price
        return None


async def _answer_to(request: Request, output: Output) -> Answer:
    protocol = protocol_of(request.provider)
    if protocol == "google" or "gemini" in request.model_name.lower():
        request = replace(request, turns=with_replay_closed(request.turns))
    api = _APIS.get(protocol, Other)(request, output)
    if not isinstance(api, Other) and has_own_code(request.provider):
        api = Other(request, output, like=api)
    try:
        async with aclosing(api.events()) as events:
            async for event in events:
                api.read(event)
        answer = api.answer()
    except Exception as error:
        api.flush()
        quirk = None if api.has_begun else api.quirk_behind(error)
        if quirk and quirk not in request.quirks:
            return await _answer_to(replace(request, quirks=request.quirks | {quirk}), output)
        if api.can_try_again(error):
            raise Transient(describe(error), seconds=api.seconds_to_wait(error)) from error
        raise
    finally:
        output.end_reasoning()
    if answer is None:
        raise Transient("The model's stream ended before its answer did.")
    answer.quirks |= request.quirks
    _pass_on_the_rest(answer.contents, output)
    return answer


def _pass_on_the_rest(contents: list[Content], output: Output) -> None:
    """Images, and all of an answer that came in one piece."""
    had_text, had_reasoning = output.has_text, output.has_reasoning
    for content in contents:
        if isinstance(content, ContentText) and not had_text:
            output.text(content.text)
        elif isinstance(content, ContentThinking) and not (had_reasoning or had_text):
            output.reasoning(content.thinking)
        elif isinstance(content, ContentImage):
            output.content(content)
    output.end_reasoning()


def _give_ids(contents: list[Content]) -> None:
    """Calls may have none, or all the same one, and a result names its call by it."""
    seen = set()
    for call in (content for content in contents if isinstance(content, ContentToolRequest)):
        if call.id in seen or call.id in (None, "", call.name):
            call.id = OUR_ID + secrets.token_hex(8)
        seen.add(call.id)


def _structured(contents: list[Any]) -> list[Any]:
    """With the answer as JSON, whether it came as text or as the call that chatlas asks for."""
    calls = [c for c in contents if isinstance(c, ContentToolRequest) and c.name == STRUCTURED_TOOL]
    text = "".join(content.text for content in contents if isinstance(content, ContentText))
    arguments = calls[0].arguments if calls else None
    if isinstance(arguments, dict):
        value = arguments.get("data", arguments)
    elif text and not any(isinstance(c, ContentToolRequest | ContentJson) for c in contents):
        value = orjson.loads(text)
    else:
        return contents
    first_text = next(i for i, c in enumerate(contents) if isinstance(c, ContentText) or c in calls)
    return [*contents[:first_text], ContentJson(value=value)]


def _without_own(params: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if name not in _OWN}
