"""Starts a lead's replies and delegations, each in a tree of its own."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any, Literal
from weakref import WeakSet

from chatlas import Chat, StreamController, Turn
from chatlas.types import Content, ContentJson
from pydantic import BaseModel

from .._errors import LimitReached
from ..models import Model, Prices, tool_request_callbacks, tool_result_callbacks
from ..records import DelegationRecord
from ..runtime import (
    Agent,
    Allowance,
    Approver,
    Branch,
    Budget,
    Delegation,
    Exchange,
    Job,
    Limits,
    Originals,
    Permissions,
    ResultStore,
    limits_cost,
    new_anchor,
)
from ..tools import OwnTool
from ._handoff_turns import left_open, without_handoffs
from ._live_work import LiveWork
from ._memory import Memory
from ._pricing import unpriced_under_a_limit
from ._reply import Reply
from ._roster import Roster, attachments_in
from ._setup import Setup, setup_of
from ._subtasks import Subtasks, resolved
from ._tree import LeadTree


class LeadChat(Chat[Any, Any]):
    """What a dispatcher reads from its lead. A user may change any of it between replies."""

    limits: Limits
    memory: Memory | None
    data: dict[str, Any]


class Dispatcher:
    def __init__(
        self,
        lead: LeadChat,
        setup: Setup,
        approver: Approver | None,
        prices: Prices,
        subtask_defaults: Subtasks,
    ) -> None:
        self.setup = setup  # as the lead was made
        self.work = LiveWork()
        self.work.listeners.append(self)
        # These outlast a change of `work`. None may block.
        self.listeners: list[Callable[[Job | None], None]] = []
        self.text_listeners: list[Callable[[str], None]] = []  # told a delegation's id
        self.results: ResultStore | None = None
        self.allowance: Allowance | None = None
        self.find_saved: Callable[[str], DelegationRecord | None] = lambda _: None
        self.own_replies: WeakSet[Reply] = WeakSet()
        self.prices = prices
        self.originals = Originals()
        self._lead = lead
        self._approver = approver
        self._subtask_defaults = subtask_defaults
        self._own_tool_names = frozenset(tool.name for tool in setup.own_tools())

    def __deepcopy__(self, memo: dict[int, Any]) -> "Dispatcher":
        twin = self.for_copy(deepcopy(self._lead, memo))
        twin.originals = deepcopy(self.originals, memo)
        return twin

    def for_copy(self, lead: LeadChat) -> "Dispatcher":
        """For a copy of the lead, which has started nothing."""
        return Dispatcher(lead, self.setup, self._approver, self.prices, self._subtask_defaults)

    def take_up(self, work: LiveWork) -> None:
        """Let go of the present work, which goes on, and follow this."""
        work.approvals.has_page |= self.work.approvals.has_page
        self.work.listeners.remove(self)
        self.work = work
        work.listeners.append(self)

    def changed(self, job: Job | None) -> None:
        if isinstance(job, Reply) and not job.ended and job not in self.own_replies:
            self.take_turns(job.asked)
        for listener in self.listeners:
            listener(job)

    def wrote(self, delegation_id: str) -> None:
        for listener in self.text_listeners:
            listener(delegation_id)

    def add_turns(self, turns: list[Turn]) -> None:
        for turn in turns:
            self._lead.add_turn(self.originals.saved(turn))

    def take_turns(self, turns: Sequence[Turn]) -> None:
        """Unlike the lead's `set_turns`, this stops nothing."""
        Chat.set_turns(self._lead, turns)
        self.originals.keep_only(turns)

    def record_of(self, delegation_id: str) -> DelegationRecord | None:
        live = self.work.get(delegation_id)
        return live.record(stub=True) if live else self.find_saved(delegation_id)

    def start_reply(
        self,
        question: Turn,
        data_model: type[BaseModel] | None,
        params: Mapping[str, Any],
        controller: StreamController | None,
    ) -> Reply:
        lead, work = self._lead, self.work
        self.check_rules()
        work.stop_reply("cancelled")
        if not work.stack.handoffs:
            work.stack.recover(left_open(lead.get_turns(), self.record_of))
        lead.add_turn(question)
        turns = self.originals.restored(lead.get_turns())

        setup, model = self._setup_now(), Model.of(lead)
        attachments = attachments_in(without_handoffs(turns))
        tree, budget = self._tree(new_anchor(turns)), Budget.of(lead.limits)
        permissions = Permissions(setup.rules)
        reply = Reply(tree, model, budget, permissions, work.add_turns, lead.get_turns())
        self.own_replies.add(reply)
        own_model = replace(model, params={**model.params, **params})
        exchange = Exchange(reply, turns, model=own_model, data_model=data_model)
        reply.start(question, exchange, lambda: setup.run(reply, exchange, attachments), controller)
        return reply

    def start_delegation(
        self, agent: Agent, task: str, attachments: Sequence[Content] = ()
    ) -> Delegation:
        """One that code asks for. It has a budget of its own."""
        Roster([agent]).check(agent.name, task)
        self.check_rules()
        root = self.new_root()
        try:
            delegation = Delegation(agent, task, root, attachments=attachments)
        except LimitReached as limit:
            raise ValueError(f"This lead's limits allow no delegation. {limit}") from None
        delegation.keep_time(root.budget)
        return delegation

    async def extract(
        self, question: Turn, data_model: type[BaseModel], params: Mapping[str, Any]
    ) -> object:
        """One request for structured data. It runs no tool, and no limit counts it."""
        lead, model = self._lead, Model.of(self._lead)
        job = Job(replace(self._tree(), allowance=None), model, Budget({}), Permissions(()))
        turns = [*self.originals.restored(lead.get_turns()), question]
        own_model = replace(model, params={**model.params, **params})
        exchange = Exchange(job, turns, model=own_model, data_model=data_model)
        turn, _ = await exchange.next_turn(lead.system_prompt, lead.get_tools())
        values = [content.value for content in turn.contents if isinstance(content, ContentJson)]
        if len(values) != 1:
            raise ValueError(f"Data extraction failed: {len(values)} data results received.")
        self.add_turns([question, turn])
        return values[0]

    def new_root(self) -> Job:
        """A parent for work that code starts."""
        budget = Budget.of(self._lead.limits)
        return Job(self._tree(), Model.of(self._lead), budget, Permissions(self.setup.rules))

    def lead_job(self) -> Job:
        return self.work.reply or self.new_root()

    def turns_so_far(self, status: Literal["interrupted", "running"] = "interrupted") -> list[Turn]:
        """The lead's turns, and those of a reply under way, closed by a note of `status`."""
        reply = self.work.reply
        return [*self._lead.get_turns(), *(reply.turns_so_far(status) if reply else ())]

    def branch(self) -> Branch:
        reply = self.work.reply
        return Branch(self._lead.get_turns(), running=reply.tree.anchor if reply else None)

    def check_rules(self) -> None:
        """Not when the lead is made, since tools can be registered on it after that."""
        replace(self.setup, tools=[*self.setup.tools, *self._lead.get_tools()]).check_rules()

    def unpriced(self, *, is_limited: bool = False) -> list[str]:
        """The models that a cost limit should cover, and cannot."""
        allowance = self.allowance
        if limits_cost(self._lead.limits) or (allowance and allowance.limits_cost):
            is_limited = True
        model = Model(self._lead.provider, {})
        found = unpriced_under_a_limit(model, self.setup.agents, self.prices, is_limited=is_limited)
        return sorted({*found, *self.work.unpriced})

    def subtask_settings(self, name: str | None) -> Subtasks:
        waiting = [(self.setup, Model.of(self._lead).for_child())]
        seen = set()
        for setup, model in waiting:
            is_named = name == setup.name and setup.uses_model and setup is not self.setup
            if name is None or is_named:
                return resolved((setup.subtasks or Subtasks(), self._subtask_defaults), model)
            for agent in setup.agents:
                if id(agent) not in seen:
                    seen.add(id(agent))
                    below = setup_of(agent)
                    own_model = Model.of(below.chat).for_child() if below.chat else model
                    waiting.append((below, own_model))
        raise ValueError(f"There is no model-backed agent named {name!r} below this lead.")

    def _setup_now(self) -> Setup:
        """With the prompt, the tools and the callbacks that the lead has now."""
        lead, tools = self._lead, self._lead.get_tools()
        ours_left = {tool.name for tool in tools if isinstance(tool, OwnTool)}
        return replace(
            self.setup,
            prompt=lead.system_prompt,
            tools=[tool for tool in tools if not isinstance(tool, OwnTool)],
            on_request=tool_request_callbacks(lead),
            on_result=tool_result_callbacks(lead),
            withheld=self._own_tool_names - ours_left,
        )

    def _tree(self, anchor: str | None = None) -> LeadTree:
        lead, work = self._lead, self.work
        work.approvals.approver = self._approver
        return LeadTree(
            conversation_id=lead.conversation_id,
            anchor=anchor,
            data=lead.data,
            lead=self.lead_job,
            agents=self.setup.agents,
            approvals=work.approvals,
            stack=work.stack,
            results=self.results,
            allowance=self.allowance,
            prices=self.prices,
            unpriced=work.unpriced,
            memory=lead.memory,
            subtask_defaults=self._subtask_defaults,
            changed=work.changed,
            wrote=work.wrote,
        )
