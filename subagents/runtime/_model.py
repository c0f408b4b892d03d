"""One request to a model, through chatlas."""

from collections.abc import Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from typing import Any, Self

from chatlas import (
    AssistantTurn,
    Chat,
    ContentToolRequest,
    ContentToolResult,
    Provider,
    Tool,
    ToolBuiltIn,
    Turn,
    UserTurn,
)
from chatlas.types import Content, ContentImage, ContentText
from pydantic import BaseModel

from ..records._text import well_formed
from ._chatlas import AnyChat, model_params
from ._tools import unfinished
from ._values import files_in

Chunk = str | Content
AnyTurn = AssistantTurn[Any]


@dataclass(frozen=True)
class Model:
    """A provider, and the parameters of each request. Agents share it and never close it."""

    provider: Provider[Any, Any, Any, Any]
    params: dict[str, Any]

    @classmethod
    def of(cls, chat: AnyChat) -> Self:
        standard = chat.provider.translate_model_params(model_params(chat))  # type: ignore[arg-type]
        return cls(chat.provider, {**standard, **chat.kwargs_chat})

    @property
    def name(self) -> str:
        return f"{self.provider.name}/{self.provider.model}"

    def for_child(self) -> Self:
        """Without the parameters that are about the parent's own tools."""
        own = ("tool_choice", "parallel_tool_calls")
        return replace(self, params={k: v for k, v in self.params.items() if k not in own})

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
        """Stream one assistant turn. The tools that it asks for are not run."""
        *earlier, latest = _sendable(turns)
        chat: AnyChat = Chat(self.provider, prompt, self.params)
        chat.conversation_id = conversation_id  # For traces only; no request carries it.
        chat.set_tools(list(tools))
        stream = await chat.stream_async(*latest.contents, content="all", data_model=data_model)
        # Set only now, or chatlas would answer the last turn's calls with errors of its own.
        chat.set_turns(earlier)

        streamed = []
        async with aclosing(stream):
            async for chunk in stream:
                if isinstance(chunk, ContentToolRequest):
                    break  # The turn is whole, and chatlas would now run its calls one by one.
                if isinstance(chunk, str):
                    chunk = well_formed(chunk)
                    streamed.append(chunk)
                emit(chunk)

        turn = chat.get_last_turn()
        assert turn is not None
        _trust_the_stream(turn, "".join(streamed))
        for content in turn.contents:
            if isinstance(content, ContentImage):
                emit(content)
        return turn


def _trust_the_stream(turn: AnyTurn, streamed: str) -> None:
    """chatlas drops a chunk that equals all the text before it: "1", "1", "0" becomes 10."""
    texts = [content for content in turn.contents if isinstance(content, ContentText)]
    for content in texts:
        content.text = well_formed(content.text)
    if len(texts) == 1 and streamed.strip():
        texts[0].text = streamed


def _sendable(turns: Sequence[Turn]) -> list[Turn]:
    """The turns as providers accept them: none empty, and results right after their calls."""
    sendable: list[Turn] = []
    calls: list[ContentToolRequest] = []
    for turn in turns:
        if any(isinstance(content, ContentToolResult) for content in turn.contents):
            sendable += _results_then_files(turn)
        elif turn.contents:
            if calls:  # Turns from a plain chatlas Chat can end in calls that were cut off.
                sendable.append(UserTurn([unfinished(call) for call in calls]))
            sendable.append(turn)
        calls = [content for content in turn.contents if isinstance(content, ContentToolRequest)]
    return sendable


def _results_then_files(turn: Turn) -> list[Turn]:
    results: list[Content] = []
    rest: list[Content | str] = []
    for content in turn.contents:
        if not isinstance(content, ContentToolResult):
            rest.append(content)
            continue
        if isinstance(content.value, list) and (files := files_in(content.value)):
            text = "\n".join(part for part in content.value if isinstance(part, str))
            rest += [f"The files from tool call {content.id}:", *files]
            content = content.model_copy(update={"value": f"{text}\nIts files follow.".strip()})
        results.append(content)
    return [UserTurn(results), UserTurn(rest)] if rest else [UserTurn(results)]
