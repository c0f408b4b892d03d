"""An agent backed by a model."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from chatlas import Chat, UserTurn

from ._chatlas import AnyChat
from ._delegation import Agent, Delegation
from ._exchange import Exchange
from ._limits import Limits, check_limits
from ._model import Model
from ._providers import open_chat
from ._roster import Roster, check_tool_names
from ._tools import AnyTool, as_tools


class Subagent:
    """An agent that a lead, or another subagent, can delegate to.

    It is only a definition, so one can serve any number of leads and users at once.

    Args:
        name: What the delegating model calls it.
        description: What it is for. The delegating model chooses by this.
        prompt: Its system prompt.
        tools: Functions, sync or async, or chatlas tools.
        subagents: The agents that it may delegate to in turn. Append to the `subagents`
            attribute to let it delegate to itself, or to one that is defined later.
        limits: Tighter bounds on each of its delegations, and on all that it starts.
        model: A chatlas Chat, whose provider and parameters it uses, or "provider/model".
            By default, those of the agent that delegates to it.

    Example:
        >>> Subagent("stock", "Looks up stock levels.", prompt="Be exact.", tools=[lookup])
    """

    def __init__(
        self,
        name: str,
        description: str,
        *,
        prompt: str | None = None,
        tools: Iterable[Callable[..., Any] | AnyTool] = (),
        subagents: Iterable[Agent] = (),
        model: AnyChat | str | None = None,
        limits: Limits | None = None,
    ) -> None:
        if not isinstance(name, str) or not re.fullmatch(r"\S(.{0,126}\S)?", name):
            raise ValueError(f"An agent's name must be one line of 1 to 128 characters: {name!r}.")
        if not isinstance(description, str) or not isinstance(prompt, str | None):
            raise TypeError(f"The description and the prompt of {name!r} must be text.")
        if not isinstance(model, Chat | str | None):
            raise TypeError(f'model must be a chatlas Chat or "provider/model", not {model!r}.')
        if callable(tools):
            raise TypeError("tools must be a list of tools.")
        check_limits(limits)
        self.limits = limits
        self.name = name
        self.description = description
        self.prompt = prompt
        self.tools = as_tools(tools)
        check_tool_names(self.tools)
        self.subagents = list(Roster(subagents).agents.values())
        self._chat = open_chat(model) if isinstance(model, str) else model

    def __repr__(self) -> str:
        return f"Subagent({self.name!r}, {self.description!r})"

    async def _run(self, delegation: Delegation) -> str:
        if self._chat:
            delegation.model = Model.of(self._chat)
        tools = [*self.tools, *Roster(self.subagents).tools(delegation.attachments)]
        question = UserTurn([delegation.task, *delegation.attachments])
        return await Exchange(delegation, self.prompt, tools, [question]).run()
