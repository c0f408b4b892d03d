"""Any other provider, through the public methods of chatlas's `Provider`."""

import inspect
from collections.abc import AsyncGenerator
from typing import Any

from chatlas import AssistantTurn
from chatlas.types import ContentText, ContentThinking, ContentThinkingDelta

from .._threads import in_thread
from ..records import well_formed
from ._api import Answer, Api, Request
from ._output import Output
from ._prices import Tokens
from ._sendable import is_activity

NO_TEXT = "[empty string]"  # What chatlas puts in place of white space.
_END = object()


class Other(Api):
    def __init__(self, request: Request, output: Output, like: Api | None = None) -> None:
        """`like` is the API that it speaks, if it only overrides some of chatlas's code for it."""
        super().__init__(request, output)
        self._like = like
        self.request = (like or self).mended()
        self._turns = list(self.request.turns)
        self._must_say_why_it_ended = False
        self._completion: Any = None
        self._streamed: list[str] = []

    async def events(self) -> AsyncGenerator[Any, None]:
        request = self.request
        arguments: dict[str, Any] = {
            "stream": request.stream,
            "turns": self._turns,
            "tools": {tool.name: tool for tool in request.tools},
            "data_model": request.data_model,
            "kwargs": dict(request.params),
        }
        blocks = self.provider.name == "Snowflake"  # even in its async methods
        if blocks:
            response: Any = await in_thread(lambda: self.provider.chat_perform(**arguments))
        else:
            response = await self.provider.chat_perform_async(**arguments)
        self.has_begun = True
        if self._like:  # Chunks of someone's own making, in place of OpenAI's, need not.
            is_the_sdks = hasattr(response, "response")
            self._must_say_why_it_ended = is_the_sdks or self._like.name in ("anthropic", "google")
        if not request.stream:
            yield response
        elif blocks:
            chunks = iter(response)
            while (chunk := await in_thread(lambda: next(chunks, _END))) is not _END:
                yield chunk
        else:
            try:
                async for chunk in response:
                    yield chunk
            finally:
                await _close(response)

    def read(self, event: Any) -> None:
        if not self.request.stream:
            self._completion = event
            return
        self._completion = self.provider.stream_merge_chunks(self._completion, event)
        for content in self.provider.stream_content(event, self._completion, turns=self._turns):
            if isinstance(content, ContentText):
                self._streamed.append(content.text)
                self.output.text(content.text)
            elif isinstance(content, ContentThinking | ContentThinkingDelta):
                self.output.reasoning(content.thinking)
            elif is_activity(content):
                self.output.content(content)

    def answer(self) -> Answer | None:
        if self._completion is None:
            return None
        provider = self.provider
        read = provider.stream_turn if self.request.stream else provider.value_turn
        turn = read(self._completion, self.request.data_model is not None, turns=self._turns)
        if self._must_say_why_it_ended and turn.finish_reason is None:
            return None
        _trust_the_stream(turn, "".join(self._streamed))
        tokens, cost = turn.tokens, turn.cost
        if turn.completion:
            tokens = tokens or provider.value_tokens(turn.completion)
            cost = provider.value_cost(turn.completion, tokens) if cost is None else cost
        return Answer(
            contents=[*turn.contents],
            finish_reason=turn.finish_reason,
            tokens=Tokens(*(int(count or 0) for count in tokens)) if tokens else None,
            cost=cost,
            completion=turn.completion,
        )


async def _close(response: Any) -> None:
    close = getattr(response, "aclose", None) or getattr(response, "close", None)
    closing = close() if close else None
    if inspect.isawaitable(closing):
        await closing


def _trust_the_stream(turn: AssistantTurn[Any], streamed: str) -> None:
    """chatlas drops a chunk that equals all the text before it: "1", "1", "0" becomes 10."""
    if NO_TEXT not in streamed:
        turn.contents = [
            c for c in turn.contents if not (isinstance(c, ContentText) and c.text == NO_TEXT)
        ]
    texts = [content for content in turn.contents if isinstance(content, ContentText)]
    if len(texts) == 1 and streamed.strip():
        texts[0].text = streamed
    for content in texts:
        content.text = well_formed(content.text)
