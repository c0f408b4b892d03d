"""A team, as a definition."""

import copy
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, get_args

from .._errors import LimitReached, Refusal, describe
from ..agents import DefinedAgent, Roster, Setup
from ..models import AnyChat, Model
from ..runtime import (
    LEAD,
    Agent,
    BackgroundDelegation,
    Delegation,
    Limits,
    NeedsApproval,
    bounded,
    is_agent,
)
from ..tools import AnyTool, as_tools
from ._dag import Part, in_order, run_steps
from ._debate import debate
from ._managed import managed, managed_by
from ._plan import Planned
from ._review import Lessons, critic_of, work_of
from ._run import Run, joined
from ._supervised import check_installed, supervised

Mode = Literal["live", "sync", "debate", "deep", "deep_invoke"]
Manager = Literal["plan", "tools"]

MAX_MEMBERS = 64
MAX_ROUNDS = 20


class Team(DefinedAgent):
    """Agents that work on one task together. A lead delegates to it like any other agent.

    Args:
        name, description: As for `Subagent`.
        agents: Its members.
        after: The members that each one waits for, and whose results it gets.
        mode: "live" starts each member when its inputs are ready, and "sync" one at a time.
            In a "debate" they speak in rounds. With "deep" or "deep_invoke", the deepagents
            package supervises them, streamed or not.
        manager: "plan" writes a plan that is then obeyed. "tools" calls members as it goes.
            So does an agent of your own, which gets the members among its subagents.
        judge: An agent of your own that ends a debate, or a plan's loop.
        critic: Whether a review is made after each run, and added to the answer. Or an agent
            of your own to make it.
        self_improving: Whether reviews become lessons in the members' memories.
        max_rounds: For a debate.
        prompt: What its manager, supervisor, judge and critic should know.
        tools: For the deepagents supervisor.
        model, limits, needs_approval: As for `Subagent`. They reach all its parts.

    Example:
        >>> Team("review", "Reviews a draft.", agents=[a, b, c], after={"c": ["a", "b"]})
    """

    def __init__(
        self,
        name: str,
        description: str,
        *,
        agents: Iterable[Agent],
        after: Mapping[str, Iterable[str]] | None = None,
        mode: Mode = "live",
        manager: Manager | Agent | None = None,
        judge: Agent | None = None,
        critic: bool | Agent = False,
        self_improving: bool = False,
        max_rounds: int = 3,
        prompt: str | None = None,
        tools: Iterable[Callable[..., Any] | AnyTool] = (),
        model: AnyChat | str | None = None,
        limits: Limits | None = None,
        needs_approval: NeedsApproval = (),
    ) -> None:
        super().__init__(name, description, prompt, model, limits, needs_approval)
        if not (isinstance(critic, bool) or is_agent(critic)) or not isinstance(
            self_improving, bool
        ):
            raise TypeError("critic and self_improving must be True or False, or critic an agent.")
        if not (judge is None or is_agent(judge)):
            raise TypeError(f"judge must be an agent, not {judge!r}.")
        if type(max_rounds) is not int or not 1 <= max_rounds <= MAX_ROUNDS:
            raise ValueError(f"max_rounds must be from 1 to {MAX_ROUNDS}, not {max_rounds!r}.")
        self._members = Roster(agents).agents
        self._after = _checked_order(self._members, after)
        self._mode, self._manager, self._judge = mode, manager, judge
        self._critic, self._learning = critic, self_improving
        self._max_rounds = max_rounds
        self._prompt = prompt
        self._tools = as_tools(tools)
        self._check_way()
        self._finish(model)

    def __repr__(self) -> str:
        return f"Team({self.name!r}, {self.description!r})"

    def _traits(self) -> Setup:
        is_plain_graph = self._mode in ("live", "sync") and not self._manager
        return Setup(
            name=self.name,
            tools=self._tools,
            agents=list(self._members.values()),
            rules=self._rules,
            uses_model=False,
            helpers=list(filter(is_agent, (self._manager, self._judge, self._critic))),
            has_model_parts=bool(self._critic) or self._learning or not is_plain_graph,
            chat=self._chat,
            started_by_a_person=self._started_by_a_person,
        )

    def _check_way(self) -> None:
        mode, manager = self._mode, self._manager
        if mode not in get_args(Mode):
            raise ValueError(f"mode must be one of {', '.join(get_args(Mode))}, not {mode!r}.")
        if manager not in (None, *get_args(Manager)) and not is_agent(manager):
            raise ValueError(f"manager must be plan, tools, an agent or None, not {manager!r}.")
        if self._judge and mode != "debate" and manager in (None, "tools"):
            raise ValueError("A judge has work only in a debate, or under a manager that plans.")
        if manager and mode not in ("live", "sync"):
            raise ValueError(f"A team in the mode {mode!r} has no manager.")
        if mode == "debate" and (len(self._members) < 2 or any(self._after.values())):
            raise ValueError("A debate takes two or more agents, in their order, and no after.")
        if self._learning and LEAD in self._members:
            raise ValueError(f"A member named {LEAD!r} would share the lead's notes. Rename it.")
        if mode.startswith("deep"):
            check_installed(self._tools)
        elif self._tools:
            raise ValueError("Only a deepagents supervisor takes tools. Give them to a member.")

    async def _run(self, delegation: Delegation) -> str:
        if self._chat:
            delegation.model = Model.of(self._chat).for_child()
        delegation.permissions = delegation.permissions.with_rules(self._rules)
        if self._learning:
            delegation.learners = delegation.learners.union(self._members)
        if self._mode == "sync":
            delegation.budget.one_at_a_time()
        run = Run(delegation, self._prompt)
        try:
            answer = await self._work(run)
        except Refusal as failure:
            if not isinstance(failure, LimitReached):  # There is most to learn from a failure.
                await self._review(run, str(failure))
            raise
        delegation.so_far = lambda: answer
        run.say(bounded(answer) if self._mode != "debate" else "")
        return "\n\n".join(filter(None, [answer, await self._review(run, answer)]))

    async def _work(self, run: Run) -> str:
        members, in_turn = list(self._members.values()), self._mode == "sync"
        if self._mode == "debate":
            return await debate(run, members, self._max_rounds, self._judge)
        if self._mode.startswith("deep"):
            return await supervised(run, members, self._after, self._tools, self._mode == "deep")
        if self._manager == "tools":
            return await managed(run, members, self._after)
        planned = Planned(self._members, self._after, self._debate_of, in_turn, self._judge)
        if self._manager == "plan":
            return await planned.run(run)
        if is_agent(self._manager):
            return await managed_by(run, self._manager, planned)
        steps = [Part(agent.name, agent, self._after[agent.name]) for agent in members]
        return joined((await run_steps(run, steps, run.team.task, one_at_a_time=in_turn)).results)

    def _debate_of(self, agents: list[Agent]) -> Agent:
        options: dict[str, Any] = {"max_rounds": self._max_rounds, "prompt": self._prompt}
        return Team("debate", "", agents=agents, mode="debate", judge=self._judge, **options)

    async def _review(self, run: Run, outcome: str) -> str:
        """What to add to the answer. No fault here spoils it."""
        learning = self._learning and not run.team.permissions.subtask_depth  # It writes no notes.
        if not (self._critic or learning):
            return ""
        names, said = list(self._members), ""
        critic = critic_of(names, run.brief, self._critic if is_agent(self._critic) else None)
        work = await work_of(run, names, outcome)
        try:
            if self._critic:
                graph = run.graph
                last = [n for n in graph if not any(n in other.after for other in graph)]
                review = await run.ask(run.node(critic.name, last), critic, work)
                said = "\n\n".join(["### Review", *(list(review.lines()) or ["No issues."])])
            if learning:
                task = f"Learn from this run of {self.name}."
                BackgroundDelegation(Lessons(critic, work), task, run.team)
        except Refusal as fault:
            said += f"\n\n(The review did not finish. {describe(fault)})"
        run.say(said.strip())
        return said.strip()


def _checked_order(
    members: Mapping[str, Agent], after: Mapping[str, Iterable[str]] | None
) -> dict[str, list[str]]:
    if not 1 <= len(members) <= MAX_MEMBERS:
        raise ValueError(f"A team has 1 to {MAX_MEMBERS} agents.")
    if not isinstance(after, Mapping | None):
        raise TypeError('after must map a member to those before it, as in {"c": ["a", "b"]}.')
    given = {k: [v] if isinstance(v, str) else list(v) for k, v in (after or {}).items()}
    named = [*given, *(name for names in given.values() for name in names)]
    unknown = [repr(name) for name in dict.fromkeys(named) if name not in members]
    if unknown:
        raise ValueError(
            f"after names {', '.join(unknown)}. The members are: {', '.join(members)}."
        )
    order = {name: list(dict.fromkeys(given.get(name, ()))) for name in members}
    in_order(order)
    return order


def as_self_improving(team: Team) -> Team:
    """A copy that learns, for a setting that turns it on."""
    learning = copy.copy(team)
    learning._learning = True  # noqa: SLF001
    return learning
