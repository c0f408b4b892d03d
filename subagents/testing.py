"""A scripted model, for testing code that uses subagents with no network and no key."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from chatlas import Chat, ContentToolRequest
from chatlas.types import ContentText

from .agents import Contents, LocalProvider, Request, tool_request

__all__ = ["ScriptedChat", "call", "delegate"]


@dataclass(frozen=True)
class _Call:
    name: str
    arguments: Mapping[str, Any]


_Said = str | _Call | Sequence[str | _Call]
_Step = _Said | Exception | Callable[[list[str]], _Said]


def call(tool: str, /, **arguments: Any) -> _Call:
    """A step in which the model calls a tool.

    Args:
        tool: The tool's name.
        arguments: What the model passes to it.

    Example:
        >>> ScriptedChat({"Count pears.": [call("lookup", item="pear"), "Three."]})
    """
    return _Call(tool, arguments)


def delegate(agent: str, task: str) -> _Call:
    """A step in which the model delegates.

    Args:
        agent: The subagent's name.
        task: What it is to do, which is also its key in the script.

    Example:
        >>> ScriptedChat({"Hi": [delegate("poet", "Greet."), "Done."], "Greet.": "Hail!"})
    """
    return call("delegate", agent=agent, task=task)


class ScriptedChat(Chat[Any, Any]):
    """A chatlas Chat that follows a script.

    The script maps each user message, and each delegated task, to the model's turns in
    answer to it, so it does not matter in which order subagents run. A turn is text, a
    `call`, a list of those, an exception to raise, or a function that is given the text of
    each tool result so far and returns the turn.

    Args:
        script: The turns for each message and task.
        system_prompt: As for any chatlas Chat.

    Example:
        >>> ScriptedChat({
        ...     "Any pears?": [delegate("stock", "Count pears."), "We have 3."],
        ...     "Count pears.": [call("lookup", item="pear"), lambda results: results[0]],
        ... })
    """

    def __init__(
        self, script: Mapping[str, _Step | Sequence[_Step]], *, system_prompt: str | None = None
    ) -> None:
        self._scripted = _ScriptedProvider(script)
        super().__init__(self._scripted, system_prompt)

    @property
    def requests(self) -> list[Request]:
        """Every request so far, subagents' too. Each has `question`, `turns` and `tools`."""
        return list(self._scripted.requests)


def _steps(given: Any) -> list[_Step]:
    steps = list(given) if isinstance(given, list | tuple) else [given]
    for step in steps:
        parts = step if isinstance(step, list | tuple) else [step]
        said = all(isinstance(part, str | _Call) for part in parts)
        if isinstance(step, type) or not (said or callable(step) or isinstance(step, Exception)):
            raise TypeError(f"A turn must be text, a call, an exception or a function: {step!r}.")
    return steps


class _ScriptedProvider(LocalProvider):
    def __init__(self, script: Mapping[str, _Step | Sequence[_Step]]) -> None:
        super().__init__(name="Scripted", model="script")
        self._script = {question: _steps(steps) for question, steps in script.items()}
        self.requests: list[Request] = []

    def respond(self, request: Request) -> Contents:
        self.requests.append(request)
        steps = self._script.get(request.question, [])
        if request.step >= len(steps):
            raise LookupError(
                f"The script has no turn {request.step + 1} for {request.question!r}."
            )
        step = steps[request.step]
        if isinstance(step, Exception):
            raise step
        if callable(step):
            step = step([str(result.get_model_value()) for result in request.results])
        parts = [step] if isinstance(step, str | _Call) else step
        return [_content_of(part) for part in parts]


def _content_of(part: str | _Call) -> ContentText | ContentToolRequest:
    if isinstance(part, str):
        return ContentText(text=part)
    return tool_request(part.name, part.arguments)
