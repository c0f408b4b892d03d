"""A chatlas provider whose replies come from Python code, with no network."""

import re
from abc import abstractmethod
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from chatlas import AssistantTurn, ContentToolRequest, ContentToolResult, Provider, Turn
from chatlas.types import Content, ContentText

from ..models import AnyTurn
from ..runtime import is_question, new_id

Contents = list[Content]

_LABEL = re.compile(r"\[Attachment \d+: (.*)\]")


@dataclass(frozen=True)
class Request:
    """What a model is sent."""

    turns: Sequence[Turn]
    tools: Mapping[str, Any]

    @property
    def question(self) -> str:
        """The latest message from the user, or the task from the delegating agent."""
        first = self.turns[self._asked].contents[0]
        return first.text if isinstance(first, ContentText) else ""

    @property
    def attached(self) -> list[str]:
        """The names of the files that came with the question."""
        texts = (c.text for c in self.turns[self._asked].contents[1:] if isinstance(c, ContentText))
        return [found[1] for found in map(_LABEL.fullmatch, texts) if found]

    @property
    def step(self) -> int:
        """How many turns the model has taken since the question."""
        return sum(turn.role == "assistant" for turn in self.turns[self._asked :])

    @property
    def results(self) -> list[ContentToolResult]:
        """The tool results that have come since the question."""
        contents = (content for turn in self.turns[self._asked :] for content in turn.contents)
        return [content for content in contents if isinstance(content, ContentToolResult)]

    @property
    def _asked(self) -> int:
        # A user turn that follows tool results only carries their files.
        turns = self.turns
        return max(
            index
            for index, turn in enumerate(turns)
            if is_question(turn)
            and not (
                index and turns[index - 1].role == "user" and not is_question(turns[index - 1])
            )
        )


def tool_request(name: str, arguments: Mapping[str, Any]) -> ContentToolRequest:
    return ContentToolRequest(id=f"call_{new_id()}", name=name, arguments=dict(arguments))


class LocalProvider(Provider[Contents, Contents, Contents, Any]):
    """A subclass writes `respond`. No tokens are used, and nothing is charged."""

    reads_one_message = False  # and so would overlook one that came with its tools' results

    @abstractmethod
    def respond(self, request: Request) -> Contents: ...

    def chat_perform(self, *, stream: bool, turns: list[Turn], tools: Any, **_: Any) -> Any:
        contents = self.respond(Request(turns, tools))
        return [contents] if stream else contents

    async def chat_perform_async(self, *, stream: bool, **request: Any) -> Any:
        contents = self.chat_perform(stream=False, **request)

        async def chunks() -> AsyncIterator[Contents]:
            yield contents

        return chunks() if stream else contents

    def stream_content(self, chunk: Contents, completion: Any, turns: Any = ()) -> Contents:
        return [content for content in chunk if isinstance(content, ContentText)]

    def stream_merge_chunks(self, completion: Contents | None, chunk: Contents) -> Contents:
        return [*(completion or []), *chunk]

    def stream_turn(self, completion: Contents, has_data_model: bool, turns: Any = ()) -> AnyTurn:
        return AssistantTurn(completion, tokens=(0, 0, 0), cost=0.0)

    def value_turn(self, completion: Contents, has_data_model: bool, turns: Any = ()) -> AnyTurn:
        return self.stream_turn(completion, has_data_model)

    def value_tokens(self, completion: Contents) -> tuple[int, int, int]:
        return (0, 0, 0)

    def value_cost(self, completion: Contents, tokens: Any = None) -> float:
        return 0.0

    def token_count(self, *args: Any, **kwargs: Any) -> int:
        return 0

    async def token_count_async(self, *args: Any, **kwargs: Any) -> int:
        return 0

    def list_models(self) -> list[Any]:
        return [{"id": self.model}]

    def translate_model_params(self, params: Any) -> Any:
        return {}

    def supported_model_params(self) -> set[Any]:
        return set()
