"""An agent that is plain code, with no model."""

import contextlib
import inspect
import json
from collections.abc import Callable, Iterable
from typing import Any

from chatlas import Tool
from chatlas.types import ToolInfo

from .._errors import Refusal
from ..runtime import (
    Agent,
    Call,
    Delegation,
    Limits,
    check_limits,
    check_name,
    cleared,
    current_call,
    run_tool,
)
from ..tools import (
    as_function,
    failure,
    is_isolated,
    isolated as in_own_process,
    json_text,
    plain_off_loop,
    sendable_name,
    text_of,
    tool_of,
)
from ._local import tool_request
from ._roster import Roster
from ._setup import Setup


class CodeAgent:
    """An agent that runs a function. Its record has one tool call, and no model.

    A function with one text parameter gets the task. Any other gets it as a JSON object of
    its arguments, which are checked by their type hints.

    Args:
        target: Any callable, sync or async, or an object with a `run` method. For a class with
            one, each task gets a new instance. What it returns is the answer.
        name, description: By default, the target's name and docstring.
        isolated: Whether each task runs in a process of its own. See `isolated()`.
        limits: As for `Subagent`. They bound it and all that it starts.
        subagents: Those that it may name in `current_agent().delegate`.

    Example:
        >>> LeadAgent(client, subagents=[CodeAgent(count_words)])
    """

    def __init__(
        self,
        target: Any,
        name: str | None = None,
        description: str | None = None,
        *,
        isolated: bool = False,
        limits: Limits | None = None,
        subagents: Iterable[Agent] = (),
    ) -> None:
        self._agents = list(Roster(subagents).agents.values())
        if isolated and self._agents:
            raise ValueError("An isolated agent cannot have subagents: it is in another process.")
        function = _function_of(target)
        titled = target if hasattr(target, "run") else function
        self.name = name or _attribute(target, "name") or _own_name(titled)
        said = description or _attribute(target, "description") or inspect.getdoc(titled)
        check_name(self.name)
        check_limits(limits)
        if not isinstance(said, str) or not said.strip():
            raise ValueError(f"Give {self.name!r} a description or a docstring, to be chosen by.")
        self.limits = limits
        self._parameters = _parameters_of(function)
        if isolated and not is_isolated(function):
            function = in_own_process(function)
        self._tool = _as_tool(function, sendable_name(self.name), said, self._takes_text)
        self.description = said
        if self._parameters and not self._takes_text:
            schema = json_text(self._tool.schema["function"]["parameters"]["properties"])
            self.description += f" Give its task as a JSON object of these arguments: {schema}"

    def __repr__(self) -> str:
        return f"CodeAgent({self.name!r})"

    def _traits(self) -> Setup:
        # With its tool, so that an approval rule above it can name it.
        return Setup(name=self.name, tools=[self._tool], agents=self._agents, uses_model=False)

    @property
    def _takes_text(self) -> bool:
        if not self._parameters:
            return False
        first, *others = self._parameters
        is_text = first.annotation in (first.empty, str, "str")
        return is_text and all(other.default is not other.empty for other in others)

    async def _run(self, delegation: Delegation) -> str:
        request = tool_request(self._tool.name, self._arguments(delegation.task))
        request.tool = ToolInfo.from_tool(self._tool)
        current_call.set(Call(delegation, request))
        delegation.emit(request)
        try:
            delegation.before_tool()
            arguments = await cleared(delegation, self._tool, request)
        except Refusal as refusal:
            await delegation.after_tool(failure(request, refusal))
            raise
        delegation.count(tool_calls=1)
        result = await run_tool(delegation, self._tool, request, arguments, for_code=True)
        result = await plain_off_loop(result)
        await delegation.after_tool(result)
        if result.error is not None:
            raise result.error
        return text_of(result)

    def _arguments(self, task: str) -> dict[str, Any]:
        names = [parameter.name for parameter in self._parameters]
        given = None
        with contextlib.suppress(ValueError, RecursionError):
            given = json.loads(task)
        if self._takes_text:
            is_arguments = isinstance(given, dict) and given and given.keys() <= {*names}
            return given if is_arguments else {names[0]: task}  # type: ignore[return-value]
        if names and not isinstance(given, dict):
            raise Refusal(f"The task must be a JSON object with: {', '.join(names)}.")
        return given if names else {}  # type: ignore[return-value]


def _function_of(target: Any) -> Callable[..., Any]:
    method = getattr(target, "run", None)
    if not callable(method):
        if inspect.isclass(target) or not callable(target):
            raise TypeError(f"A code agent is a function, or has a run() method, not {target!r}.")
        return as_function(target)
    if not inspect.isclass(target):
        return method  # type: ignore[no-any-return]

    def run(**arguments: Any) -> Any:
        instance: Any = target()
        return instance.run(**arguments)

    signature = inspect.signature(method, eval_str=True)
    bound = inspect.isfunction(inspect.getattr_static(target, "run"))
    parameters = list(signature.parameters.values())[bound:]
    run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in parameters if p.annotation is not p.empty}
    run.__module__ = target.__module__
    return run


def _parameters_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    parameters = list(inspect.signature(function).parameters.values())
    if any(p.kind not in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) for p in parameters):
        raise TypeError("A code agent's parameters must all have names: no *args or **kwargs.")
    return parameters


def _as_tool(function: Callable[..., Any], name: str, description: str, takes_text: bool) -> Tool:
    if not takes_text:
        return tool_of(function, name)
    parameters = {"type": "object", "properties": {}}
    return Tool(func=function, name=name, description=description, parameters=parameters)


def _attribute(target: object, name: str) -> str | None:
    value = getattr(target, name, None)
    return value if isinstance(value, str) else None


def _own_name(target: object) -> str:
    return _attribute(target, "__name__") or type(target).__name__
