"""An agent backed by a model."""

from collections.abc import Callable, Iterable
from typing import Any

from pydantic import BaseModel

from ..models import AnyChat, Model
from ..runtime import LEAD, Agent, Delegation, Limits, NeedsApproval, is_agent
from ..tools import AnyTool, MCPServer, as_tools
from ._defined import DefinedAgent
from ._review import AnswerReview, Until, check_output, check_until
from ._roster import Roster
from ._setup import Setup
from ._skills import Skill, as_skills
from ._subtasks import Subtasks, as_subtasks


class Subagent(DefinedAgent):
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
        needs_approval: The names of the tools that need a person, here and in every agent
            below. Or a mapping from each name to True, or to a rule on the call's arguments.
        mcp_servers: Servers whose tools it gets. Each delegation has its own connections.
        skills: Instructions that it can load when it needs them. See `load_skills`.
        subtasks: Whether it may start short-lived copies of itself, or their settings.
        remembers: Whether it keeps notes, in the lead's `memory`.
        asks_user: Whether it gets a tool with which to put a question to the user.
        handoff: Whether a model hands it the conversation, instead of delegating to it.
        background: Whether the lead's call returns at once. The lead gets the outcome later.
        output: A pydantic model that its answer has to fit. It is then in `outcome.data`.
        until: An agent that has to accept its answer, or a function of the answer that returns
            True, or text that says what to mend.
        max_rounds: The most answers that `until` is given, up to 20.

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
        needs_approval: NeedsApproval = (),
        mcp_servers: Iterable[MCPServer] = (),
        skills: Iterable[Skill] = (),
        subtasks: Subtasks | bool = False,
        remembers: bool = False,
        handoff: bool = False,
        background: bool = False,
        output: type[BaseModel] | None = None,
        until: Until | None = None,
        max_rounds: int = 3,
        asks_user: bool = False,
    ) -> None:
        super().__init__(name, description, prompt, model, limits, needs_approval)
        if callable(tools):
            raise TypeError("tools must be a list of tools.")
        self._mcp_servers = tuple(mcp_servers)
        if not all(isinstance(server, MCPServer) for server in self._mcp_servers):
            raise TypeError("mcp_servers must be a list of MCPServer.")
        if remembers == "auto":  # type: ignore[comparison-overlap]
            raise ValueError('remembers="auto" is for the lead, which hears the user. Give True.')
        switches = {"handoff": handoff, "background": background, "asks_user": asks_user}
        for label, switch in switches.items():
            if not isinstance(switch, bool):
                raise TypeError(f"{label} must be True or False, not {switch!r}.")
        if handoff and background:
            raise ValueError("An agent that talks with the user cannot work in the background.")
        check_output(output)
        check_until(until, max_rounds)
        if handoff and (output or until):
            raise ValueError("An agent that talks with the user cannot have an output or `until`.")
        if remembers and name == LEAD:
            raise ValueError(f"An agent named {LEAD!r} would share the lead's notes. Rename it.")
        self.prompt = prompt
        self.tools = as_tools(tools)
        self.subagents = list(Roster(subagents).agents.values())
        self.skills = as_skills(skills)
        self.handoff = handoff
        self.background = background
        self._subtasks = as_subtasks(subtasks)
        self._remembers = remembers
        self._asks_user = asks_user
        self._output = output
        self._until = until
        self._max_rounds = max_rounds
        self._finish(model)

    def __repr__(self) -> str:
        return f"Subagent({self.name!r}, {self.description!r})"

    def _traits(self) -> Setup:
        return Setup(
            name=self.name,
            prompt=self.prompt,
            tools=self.tools,
            agents=self.subagents,
            rules=self._rules,
            subtasks=self._subtasks,
            remembers=self._remembers,
            asks_user=self._asks_user,
            helpers=[self._until] if is_agent(self._until) else [],
            mcp_servers=self._mcp_servers,
            skills=self.skills,
            chat=self._chat,
            handoff=self.handoff,
            background=self.background,
            can_resume=True,
            started_by_a_person=self._started_by_a_person,
        )

    async def _run(self, delegation: Delegation) -> str:
        if self._chat:
            delegation.model = Model.of(self._chat)
        if self._output is None and self._until is None:
            return await self._traits().run_task(delegation)
        review = AnswerReview(delegation, self._output, self._until, self._max_rounds)
        delegation.review = review
        await self._traits().run_task(delegation)
        delegation.answer_data = review.data
        return review.answer


def revise_until(agent: Subagent, critic: Agent, rounds: int) -> None:
    """For an agent in a file, whose critic may load after it."""
    check_until(critic, rounds)
    if agent.handoff:
        raise ValueError("An agent that talks with the user cannot have `until`.")
    agent._until, agent._max_rounds = critic, rounds  # noqa: SLF001
