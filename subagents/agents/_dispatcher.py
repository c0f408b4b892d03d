"""Starts a lead's replies and delegations, each in a tree of its own."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, Literal
from weakref import WeakSet

from chatlas import Chat, StreamController, Turn
from chatlas.types import Content, ContentJson
from pydantic import BaseModel

from .._errors import LimitReached, Refusal
from ..files import Artifact, LocalFiles
from ..models import Model, Prices, tool_request_callbacks, tool_result_callbacks
from ..records import File
from ..runtime import (
    Agent,
    Allowance,
    Approver,
    BackgroundDelegation,
    Branch,
    Budget,
    Delegation,
    Exchange,
    FileStore,
    Job,
    Limits,
    Originals,
    Permissions,
    ResultStore,
    StateLog,
    StateOnBranch,
    TreeFiles,
    current_call,
    limits_cost,
    new_anchor,
    traits_of,
)
from ..tools import OwnTool
from ._auto_memory import remember_unasked
from ._connect import ConnectViewer
from ._direct import direct_message
from ._files import files_on_branch, with_stand_ins
from ._follow_up import (
    RETRY,
    RecordOf,
    check_can_follow_up,
    files_given_to,
    followed_records,
    path_to,
)
from ._handoff_turns import left_open, without_handoffs
from ._live_work import LiveWork
from ._memory import Memory
from ._pricing import unpriced_under_a_limit
from ._reply import Reply
from ._reports import MAX_IN_BACKGROUND, TOO_MUCH_IN_BACKGROUND, start_order
from ._roster import Roster, attachments_in
from ._setup import Setup, setup_of
from ._subtasks import Subtasks, resolved
from ._tree import LeadTree, Order, tree_of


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
        self.file_store: FileStore | None = None
        self.uploads = LocalFiles()  # that wait for their message
        self.around_tool: Callable[[], AbstractContextManager[object]] = nullcontext
        self.names_causes = True
        self.allows_direct: Callable[[], bool] = lambda: False  # messages that start with @name
        self.viewer: ConnectViewer | None = None
        self.allowance: Allowance | None = None
        # Where there is a store for it, this makes background work outlast the process.
        self.start_job: Callable[[Order, str], Awaitable[bool]] | None = None
        self.own_replies: WeakSet[Reply] = WeakSet()
        self.on_state_write: Callable[[], None] = lambda: None  # from any thread
        self.first_state = StateLog()  # until the conversation has an id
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
            work.stack.recover(left_open(lead.get_turns(), work.record_of))
        lead.add_turn(question)
        turns = self.originals.restored(lead.get_turns())

        setup, model = self._setup_now(), Model.of(lead)
        attachments = attachments_in(without_handoffs(turns))
        tree, budget = self._tree(new_anchor(turns)), Budget.of(lead.limits)
        permissions = Permissions(setup.rules)
        reply = Reply(tree, model, budget, permissions, work.add_turns, lead.get_turns())
        self.own_replies.add(reply)
        own_model = replace(model, params={**model.params, **params})
        direct = direct_message(question, setup.agents, attachments)
        if direct and not (data_model or work.stack.handoffs) and self.allows_direct():
            own_model, setup = Model(direct, {}), replace(setup, is_asked_by_a_person=True)
        exchange = Exchange(reply, turns, model=own_model, data_model=data_model)
        reply.takes_steering = not (data_model or setup.is_asked_by_a_person)
        is_for_the_lead = reply.takes_steering and not work.stack.handoffs

        async def run() -> None:
            await tree.files.adopt(question.contents, self.uploads)
            if setup.remembers == "auto" and is_for_the_lead:
                await remember_unasked(reply, exchange, work, lead.limits)
            await setup.run(reply, exchange, attachments)

        reply.start(question, exchange, run, controller)
        return reply

    def start_delegation(
        self, agent: Agent, task: str, attachments: Sequence[Content] = ()
    ) -> Delegation:
        """One that code asks for. It has a budget of its own."""
        Roster([agent]).check(agent.name, task)
        self.check_rules()
        root = self.new_root()
        root.tree.files.note_uploads(attachments)
        return _started(agent, task, root, attachments=attachments)

    async def attach(self, attachments: Sequence[Content | Artifact]) -> list[Content]:
        """For a delegation that code asks for. Its files are stored with the conversation."""
        contents = await with_stand_ins(attachments, self.uploads)
        await self._tree().files.adopt(contents, self.uploads)
        return contents

    def start_follow_up(
        self, delegation_id: str, message: str | None, record_of: RecordOf | None = None
    ) -> Delegation:
        """A new delegation that goes on from a record, under the rules that its agent had.

        With no `message`, it is a retry.
        """
        earlier = followed_records(delegation_id, record_of or self.work.record_of)
        path = path_to(earlier[0], self.setup, record_of or self.work.record_of)
        if message is None:
            message = RETRY if traits_of(path[-1]).can_resume else earlier[-1].task
        Roster([path[-1]]).check(path[-1].name, message)
        check_can_follow_up(path[-1], earlier)
        self.check_rules()
        root = self.new_root(anchor=earlier[-1].anchor)
        for file in files_given_to(earlier[0]):
            root.tree.files.local.attached.setdefault(file.name, file)
        for above in map(setup_of, path[:-1]):
            root.permissions = root.permissions.with_rules(above.rules)
            root.model = Model.of(above.chat) if above.chat else root.model
        for agent in path[:-1]:
            root.budget = root.budget.within(agent.limits)
        return _started(path[-1], message, root, earlier=earlier)

    async def extract(
        self, question: Turn, data_model: type[BaseModel], params: Mapping[str, Any]
    ) -> object:
        """One request for structured data. It runs no tool, and no limit counts it."""
        lead, model = self._lead, Model.of(self._lead)
        tree = self._tree()
        tree.allowance = None
        job = Job(tree, model, Budget({}), Permissions(()))
        turns = [*self.originals.restored(lead.get_turns()), question]
        own_model = replace(model, params={**model.params, **params})
        exchange = Exchange(job, turns, model=own_model, data_model=data_model)
        turn, _ = await exchange.next_turn(lead.system_prompt, lead.get_tools())
        values = [content.value for content in turn.contents if isinstance(content, ContentJson)]
        if len(values) != 1:
            raise ValueError(f"Data extraction failed: {len(values)} data results received.")
        self.add_turns([question, turn])
        return values[0]

    def new_root(self, anchor: str | None = None) -> Job:
        """A parent for work that has a budget of its own."""
        return self.root_in(self.work, self._lead.conversation_id, anchor)

    def root_in(self, work: LiveWork, conversation_id: str | None, anchor: str | None) -> Job:
        """The same, for work that need not be in the conversation that the lead has open."""
        tree = self._tree_in(work, conversation_id, anchor)
        budget = Budget.of(self._lead.limits)
        return Job(tree, Model.of(self._lead), budget, Permissions(self.setup.rules))

    def calling_job(self) -> Job | None:
        """The one whose tool is running here, if it is this lead's and has not ended."""
        call = current_call.get(None)
        is_ours = call and tree_of(call.job).lead == self.lead_job and not call.job.ended
        return call.job if call and is_ours else None

    def state_log(self, work: LiveWork, conversation_id: str | None) -> StateLog:
        if conversation_id is None:
            return self.first_state
        log = work.state_of(conversation_id)
        if work is self.work and conversation_id == self._lead.conversation_id:
            early, self.first_state = self.first_state, StateLog()
            early.join(log)
            log.take(work.keeper.saved_state() if work.keeper else ())
        return log

    def state_now(self) -> StateOnBranch:
        """For code that is in no tool."""
        return self._state_in(self.work, self._lead.conversation_id, None)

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

    async def _send_to_background(
        self, work: LiveWork, order: Order, conversation_id: str | None
    ) -> None:
        if self.start_job and conversation_id and await self.start_job(order, conversation_id):
            return
        running = [each for each in work.of(conversation_id) if not each.ended]
        if sum(bool(each.record(stub=True).background) for each in running) >= MAX_IN_BACKGROUND:
            raise Refusal(TOO_MUCH_IN_BACKGROUND)
        start_order(order, self.root_in(work, conversation_id, order.anchor), BackgroundDelegation)

    def _state_in(
        self, work: LiveWork, conversation_id: str | None, anchor: str | None
    ) -> StateOnBranch:
        running = work.reply.tree.anchor if work.reply else None
        log = self.state_log(work, conversation_id)
        return StateOnBranch(log, self._lead.get_turns(), anchor, also=[running] if running else [])

    def _tree(self, anchor: str | None = None) -> LeadTree:
        return self._tree_in(self.work, self._lead.conversation_id, anchor)

    def _tree_in(self, work: LiveWork, conversation_id: str | None, anchor: str | None) -> LeadTree:
        lead, turns = self._lead, self._lead.get_turns()
        work.approvals.approver = self._approver
        tree = LeadTree(
            conversation_id=conversation_id,
            anchor=anchor,
            data=lead.data,
            lead=self.lead_job,
            agents=self.setup.agents,
            approvals=work.approvals,
            stack=work.stack,
            state=self._state_in(work, conversation_id, anchor),
            on_state_write=self.on_state_write,
            names_causes=self.names_causes,
            results=self.results,
            allowance=self.allowance,
            prices=self.prices,
            unpriced=work.unpriced,
            memory=lead.memory,
            remembers_unasked=self.setup.remembers == "auto",
            viewer=self.viewer,
            secrets=self.viewer.secrets if self.viewer else (),
            subtask_defaults=self._subtask_defaults,
            record_of=work.record_of,
            send_to_background=partial(self._send_to_background, work),
            changed=work.changed,
            wrote=work.wrote,
            around_tool=self.around_tool,
        )

        async def earlier() -> list[File | Artifact]:
            return await files_on_branch(turns, work.outlines_in(tree.conversation_id), anchor)

        local = work.files_of(conversation_id)
        tree.files = TreeFiles(lambda: tree.conversation_id, local, self.file_store, earlier)
        return tree


def _started(agent: Agent, task: str, root: Job, **options: Any) -> Delegation:
    try:
        delegation = Delegation(agent, task, root, **options)
    except LimitReached as limit:
        raise ValueError(f"This lead's limits allow no delegation. {limit}") from None
    delegation.keep_time(root.budget)
    return delegation
