"""One request to a model, through chatlas."""

from collections.abc import Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from typing import Any, Self, cast

from chatlas import AssistantTurn, Chat, ContentToolRequest, Provider, Tool, ToolBuiltIn, Turn
from chatlas.types import Content, ContentImage, ContentText
from pydantic import BaseModel

from .._errors import describe
from ..records._masking import note_secret
from ..records._text import well_formed
from . import _gemini
from ._chatlas import AnyChat, AnyProvider, api_key_of, model_params, protocol_of
from ._faults import Transient
from ._relay import relay_for
from ._sendable import sendable_tools, sendable_turns

Chunk = str | Content
AnyTurn = AssistantTurn[Any]

_BLANK = "[empty string]"  # What chatlas puts in place of white space.
# The parameters that hold an agent's own tools, prompt or context, in any of the APIs.
_OWN = {
    *("tools", "tool_choice", "tool_config", "parallel_tool_calls"),
    *("system", "instructions", "system_instruction"),
    *("previous_response_id", "conversation", "cached_content"),
}


@dataclass(frozen=True)
class Model:
    """A provider, and the parameters of each request. Agents share it and never close it."""

    provider: Provider[Any, Any, Any, Any]
    params: dict[str, Any]

    @classmethod
    def of(cls, chat: AnyChat) -> Self:
        note_secret("api_key", api_key_of(chat.provider))
        standard = chat.provider.translate_model_params(model_params(chat))  # type: ignore[arg-type]
        given = dict(chat.kwargs_chat)
        if protocol_of(chat.provider) == "google":
            given["config"] = _gemini.fields_of(given.get("config"))
        for name in ("config", "extra_body"):  # Standard parameters can be inside these.
            if standard.get(name):
                given[name] = {**standard[name], **(given.get(name) or {})}
        return cls(chat.provider, {**standard, **given})

    @property
    def name(self) -> str:
        return f"{self.provider.name}/{self.provider.model}"

    def for_child(self) -> Self:
        """Without the parameters that are about the parent's own tools, prompt or context."""
        params = _without_own(self.params)
        if protocol_of(self.provider) == "google":
            params["config"] = _without_own(_gemini.fields_of(params.get("config")))
        return replace(self, params=params)

    async def request(
        self,
        prompt: str | None,
        turns: Sequence[Turn],
        tools: Sequence[Tool | ToolBuiltIn],
        emit: Callable[[Chunk], None],
        *,
        conversation_id: str | None = None,
        data_model: type[BaseModel] | None = None,
    ) -> AnyTurn:
        """Stream one assistant turn. The tools that it asks for are not run.

        Raises `Transient` if another try may work. A turn that was cut off is returned, less
        any call that it broke off in: see `cut_off`.
        """
        protocol, params = protocol_of(self.provider), self.params
        if protocol == "google":
            config = _gemini.configured(self.provider, params.get("config"), tools)
            params = {**params, "config": config}
        *earlier, latest = sendable_turns(turns, protocol)
        relay = relay_for(self.provider)
        chat: AnyChat = Chat(cast(AnyProvider, relay), prompt, params)
        chat.conversation_id = conversation_id  # For traces only; no request carries it.
        chat.set_tools([*sendable_tools(tools, protocol)])
        stream = await chat.stream_async(*latest.contents, content="all", data_model=data_model)
        # Set only now, or chatlas would answer the last turn's calls with errors of its own.
        chat.set_turns(earlier)

        streamed = []
        try:
            async with aclosing(stream):
                async for chunk in stream:
                    if isinstance(chunk, ContentToolRequest):
                        break  # The turn is whole, and chatlas would now run its calls one by one.
                    if isinstance(chunk, str):
                        chunk = well_formed(chunk)
                        streamed.append(chunk)
                    emit(chunk)
                    if (so_far := chat.get_last_turn()) and so_far.is_partial:
                        so_far.contents.clear()  # Or chatlas copies all its text for each chunk.
        except Exception as error:
            if relay.can_try_again(error):
                raise Transient(describe(error)) from error
            raise

        turn = chat.get_last_turn()
        assert turn is not None
        turn.finish_reason = relay.finish_reason
        _trust_the_stream(turn, "".join(streamed))
        for content in turn.contents:
            if isinstance(content, ContentImage):
                emit(content)
        return turn


def _trust_the_stream(turn: AnyTurn, streamed: str) -> None:
    """chatlas drops a chunk that equals all the text before it: "1", "1", "0" becomes 10."""
    if _BLANK not in streamed:
        turn.contents = [
            c for c in turn.contents if not (isinstance(c, ContentText) and c.text == _BLANK)
        ]
    texts = [content for content in turn.contents if isinstance(content, ContentText)]
    for content in texts:
        content.text = well_formed(content.text)
    if len(texts) == 1 and streamed.strip():
        texts[0].text = streamed


def _without_own(params: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if name not in _OWN}
