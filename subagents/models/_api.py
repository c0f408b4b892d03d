"""What the code for each API has to do, and what all of them share."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import orjson
from chatlas import ContentToolRequest, Turn
from chatlas.types import Content, ContentText, ContentThinking
from pydantic import BaseModel

from ..records import well_formed
from ..tools import AnyTool
from ._chatlas import AnyProvider, request_arguments
from ._faults import may_pass
from ._output import Output
from ._prices import Tokens
from ._remarks import with_stand_ins
from ._sendable import sendable

_LONG_NUMBER = re.compile(r"\d{19}")


@dataclass(frozen=True, kw_only=True)
class Request:
    provider: AnyProvider
    model_name: str  # with its provider's
    params: dict[str, Any]
    turns: Sequence[Turn]  # the system prompt first, if there is one
    tools: Sequence[AnyTool]
    data_model: type[BaseModel] | None
    stream: bool
    quirks: frozenset[str]  # what this conversation has shown the server to need


@dataclass(kw_only=True)
class Answer:
    contents: list[Content] = field(default_factory=list)
    finish_reason: str | None = None  # in chatlas's words, where it has any
    tokens: Tokens | None = None
    cost: float | None = None  # if the provider says
    completion: Any = None  # the SDK's object, which chatlas's users find on a turn
    id: str | None = None
    model: str | None = None
    priced_as: str | None = None  # if another model answered
    tier: str = ""
    has_broken_call: bool = False
    quirks: frozenset[str] = frozenset()  # that it has shown

    def add_text(self, text: str) -> None:
        """White space joins the text before it. By itself, chatlas would save a stand-in."""
        text = well_formed(text)
        if text.strip():
            self.contents.append(ContentText(text=text))
        elif earlier := [content for content in self.contents if isinstance(content, ContentText)]:
            earlier[-1].text += text

    def add_reasoning(self, text: str, extra: dict[str, Any] | None) -> None:
        self.contents.append(ContentThinking(thinking=well_formed(text), extra=extra))

    def add_call(self, id: Any, name: Any, arguments: object, **extra: object) -> None:
        """`arguments` is JSON text, or its value."""
        try:
            value = _from_json(arguments) if isinstance(arguments, str) else arguments
        except ValueError:
            self.has_broken_call = True
            return
        call = ContentToolRequest(
            id=well_formed(str(id or "")),
            name=well_formed(str(name or "")),
            arguments={} if value is None else value,
            extra=extra,
        )
        self.contents.append(call)


class Api(ABC):
    """One request: `events` sends it, `read` takes each event, and `answer` is what came of it."""

    name: ClassVar[str] = ""

    def __init__(self, request: Request, output: Output) -> None:
        self.request = request
        self.provider = request.provider
        self.output = output
        self.has_begun = False  # whether the server has accepted the request

    @abstractmethod
    def events(self) -> AsyncGenerator[Any, None]: ...

    @abstractmethod
    def read(self, event: Any) -> None: ...

    @abstractmethod
    def answer(self) -> Answer | None:
        """None if the stream ended before the answer did."""

    def flush(self) -> None:  # noqa: B027
        """Pass on any text that is held back. The stream has broken."""

    def can_try_again(self, error: Exception) -> bool:
        # An SDK retries by its own setting, but only until the stream has begun.
        return self.has_begun and may_pass(error)

    def seconds_to_wait(self, error: Exception) -> float:
        return 0

    def quirk_behind(self, error: Exception) -> str | None:
        """What the server would have needed to accept the request, if we know."""
        return None

    def mended(self) -> Request:
        """The request, as far as it can be fitted to the API before chatlas translates it."""
        return replace(self.request, turns=sendable(self.request.turns))


def arguments_of(request: Request) -> Any:
    """What chatlas would pass to the provider's SDK."""
    return request_arguments(
        request.provider,
        stream=request.stream,
        turns=[with_stand_ins(turn) for turn in request.turns],
        tools={tool.name: tool for tool in request.tools},
        data_model=request.data_model,
        kwargs=dict(request.params),
    )


def _from_json(text: str) -> object:
    text = well_formed(text).strip() or "{}"
    value = orjson.loads(text)
    return json.loads(text, parse_int=_exact) if _LONG_NUMBER.search(text) else value


def _exact(digits: str) -> int | str:
    """orjson would round a longer number, and could not send it back. A tool's hint converts it."""
    return int(digits) if -(2**63) <= int(digits) < 2**64 else digits
