"""What a model-backed agent works with. The lead, a subagent and a subtask each run one."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from chatlas import Tool
from chatlas.types import Content

from ..models import Callback, mcp_origin_of
from ..runtime import (
    READ_RESULT,
    Agent,
    Delegation,
    Exchange,
    Job,
    Rules,
    Traits,
    ask_user,
    check_guardable,
    check_names,
    current_call,
    exchange_for,
    traits_of,
)
from ..tools import (
    AnyTool,
    MCPServer,
    OwnTool,
    calling_through,
    check_unique,
    connected,
    text_parameter,
    without_bound_arguments,
)
from ._handoff import Handoff
from ._memory_tools import MEMORY_TOOLS, recall
from ._roster import (
    DELEGATE,
    HAND_BACK,
    HAND_OFF,
    Roster,
    agents_of,
    attachments_in,
    delegated,
    hand_back,
    rules_on_starting,
    with_labels,
)
from ._skills import Skill, skill_tools
from ._subtasks import Subtasks, max_depth_of, subtask_model
from ._tree import tree_of

SUBTASK = "subtask"

_SUBTASK = """\
Hand a self-contained part of your work to a fresh copy of yourself, and get its answer. The \
copy has your instructions and tools, and sees nothing of this conversation. Use it to keep bulky \
work out of your context, or make several calls in one turn to work in parallel."""

_LESSONS = "Reviews of your earlier work left you lessons. Call recall before you start."


@dataclass(frozen=True, kw_only=True)
class Setup(Traits):
    """The traits of an agent that has tools, and how such an agent is run."""

    name: str
    prompt: str | None = None
    tools: Sequence[AnyTool]
    rules: Rules = ()
    subtasks: Subtasks | None = None
    remembers: bool | Literal["auto"] = False
    asks_user: bool = False
    helpers: Sequence[Agent] = ()  # that it starts itself, and that its model is not offered
    skills: Sequence[Skill] = ()
    mcp_servers: Sequence[MCPServer] = ()
    on_request: Sequence[Callback] = ()
    on_result: Sequence[Callback] = ()
    withheld: frozenset[str] = frozenset()  # tools of ours that were taken from the lead
    shares_its_rules: bool = False  # with leads that have other tools, which they may name
    is_asked_by_a_person: bool = False  # whether its calls are the user's, and not a model's

    def check(self) -> None:
        """Raise for a mistake that would otherwise show only in a model's hands."""
        if not isinstance(self.remembers, bool) and self.remembers != "auto":
            raise TypeError(f'remembers must be True, False or "auto", not {self.remembers!r}.')
        taken = {DELEGATE, READ_RESULT, HAND_OFF, HAND_BACK, *(t.name for t in self.own_tools())}
        for tool in self.tools:
            if tool.name in taken:
                raise ValueError(f"The tool name {tool.name!r} is reserved. Give the tool another.")
        check_unique(self.tools)

    def check_rules(self) -> None:
        if self.rules:
            setups = [self, *setups_of([*self.agents, *self.helpers])]
            tools = [
                tool for setup in setups for tool in (*setup.tools, *setup.own_tools(), hand_back)
            ]
            check_guardable(self.rules, tools)
            if not (self.shares_its_rules or any(setup.mcp_servers for setup in setups)):
                check_names(self.rules, (tool.name for tool in tools))

    def own_tools(
        self, job: Job | None = None, attachments: Sequence[Content] = ()
    ) -> list[OwnTool]:
        """The tools of ours that `job` is offered. With no job, all that it might be."""
        depth = job.permissions.subtask_depth if job else 0
        talks = job is None or job.id is None or isinstance(job, Handoff)
        may_have_some = attachments or job is None or job.id is None
        tools = Roster(agents_of(self, job)).tools(
            attachments if may_have_some else None, talks_to_user=talks
        )
        if isinstance(job, Handoff):
            tools.append(hand_back)
        if self._may_start_subtasks(job):
            tools.append(self._subtask_tool())
        if self.skills:
            tools += skill_tools(self.skills)
        if self.asks_user:
            tools.append(ask_user)
        if self.remembers:
            # With "auto", a model that has read a tool's text has no way to make a note of it.
            tools += [recall] if depth or self.remembers == "auto" else MEMORY_TOOLS
        return [tool for tool in tools if tool.name not in self.withheld]

    async def run(self, job: Job, exchange: Exchange, attachments: Sequence[Content]) -> str:
        guarded = [a.name for a in agents_of(self, job) if traits_of(a).started_by_a_person]
        guarded = [] if self.is_asked_by_a_person else guarded
        job.permissions = job.permissions.with_rules((*self.rules, *rules_on_starting(guarded)))
        check_guardable(job.permissions.rules, self.tools)
        async with connected(self.mcp_servers) as served:
            setup = self
            if self.mcp_servers:  # A subtask takes these tools, and so shares the connections.
                setup = replace(self, tools=(*self.tools, *served), mcp_servers=())
                setup.check()
                setup.check_rules()
            tools = [*map(_adopted, setup.tools), *setup.own_tools(job, attachments)]
            prompt = self.prompt
            if job.review and job.review.instruction:
                prompt = f"{prompt or ''}\n\n{job.review.instruction}".strip()
            if await _has_lessons(job):
                prompt = f"{prompt or ''}\n\n{_LESSONS}".strip()
                tools += [] if any(tool.name == recall.name for tool in tools) else [recall]
            job.equip(prompt, (tool.name for tool in tools))
            if attachments and any(tool.name == DELEGATE for tool in tools):
                exchange.sender.labelled = partial(with_labels, attachments=attachments)
            return await exchange.run(prompt, tools, self.on_request, self.on_result)

    async def run_task(self, delegation: Delegation) -> str:
        exchange = exchange_for(delegation)
        if delegation.is_resumed:
            delegation.attachments = attachments_in([exchange.first_turn])
        return await self.run(delegation, exchange, delegation.attachments)

    def _may_start_subtasks(self, job: Job | None) -> bool:
        if self.subtasks is None or job is None:
            return self.subtasks is not None
        layers = (self.subtasks, tree_of(job).subtask_defaults)
        return job.permissions.subtask_depth < max_depth_of(layers)

    def _subtask_tool(self) -> OwnTool:
        async def subtask(task: str) -> object:
            return await delegated(_Subtask(self), task)

        task = text_parameter("What to do, in full.")
        return OwnTool(subtask, SUBTASK, _SUBTASK, {"task": task}, delegates=True)


class _Subtask(Agent):
    """A short-lived copy of the agent that starts it."""

    description = ""

    def __init__(self, setup: Setup) -> None:
        self.name = f"{setup.name} (subtask)"
        self._setup = setup
        self._original = current_call.get().job

    def _traits(self) -> Traits:
        return Traits(agents=self._setup.agents, can_resume=True)

    async def _run(self, delegation: Delegation) -> str:
        assert self._setup.subtasks
        depth = delegation.permissions.subtask_depth + 1
        delegation.permissions = replace(delegation.permissions, subtask_depth=depth)
        delegation.memory_name = self._original.memory_name
        layers = (self._setup.subtasks, tree_of(delegation).subtask_defaults)
        delegation.model = await subtask_model(layers, delegation.model)
        return await self._setup.run_task(delegation)


def _adopted(tool: AnyTool) -> AnyTool:
    """One that chatlas made, brought up to what holds for ours."""
    if not isinstance(tool, Tool):
        return tool
    origin = mcp_origin_of(tool)
    if origin:
        return calling_through(*origin, tool)
    return without_bound_arguments(tool)


async def _has_lessons(job: Job) -> bool:
    memory = tree_of(job).memory
    if memory and job.name in job.learners:
        with suppress(Exception):  # The work can do without. Writing a lesson reports the fault.
            return bool(await memory.notes(job.memory_name))
    return False


def setup_of(agent: Agent) -> Setup:
    """An agent that tells of no tools has none that we could check or list."""
    traits = traits_of(agent)
    if isinstance(traits, Setup):
        return traits
    return Setup(name=agent.name, tools=(), **vars(traits))


def setups_of(agents: Iterable[Agent]) -> Iterator[Setup]:
    """Those of the agents, and of all below them."""
    waiting, seen = list(agents), set()
    while waiting:
        agent = waiting.pop()
        if id(agent) not in seen:
            seen.add(id(agent))
            setup = setup_of(agent)
            yield setup
            waiting += [*setup.agents, *setup.helpers]
