"""The agent that talks to the user."""

import copy
import inspect
from collections.abc import AsyncGenerator, Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, TypeVar

import orjson
from chatlas import Chat, StreamController, Turn, UserTurn
from chatlas.types import ChatResponse, ChatResponseAsync, Content, ContentJson
from pydantic import BaseModel

from .._errors import LimitReached
from ..models import (
    AnyChat,
    Model,
    as_prices,
    model_params,
    tool_request_callbacks,
    tool_result_callbacks,
)
from ..records import DelegationDisclosure, DelegationRecord
from ..records._archive import CONVERSATION_KEY
from ..records._disclosure import Scope, check_function
from ..records._text import well_formed
from ..runtime import (
    LEAD,
    Agent,
    Approver,
    Branch,
    Budget,
    Delegation,
    Exchange,
    Job,
    Limits,
    Memory,
    NeedsApproval,
    Originals,
    Permissions,
    Subtasks,
    Tree,
    as_rules,
    as_subtasks,
    check_limits,
    finish,
    iterate,
    left_open,
    limits_cost,
    new_anchor,
    on_loop,
    refuser,
    resolved,
    under_way,
    wait_for,
    without_handoffs,
)
from ..tools import OwnTool, register
from ._handle import RunningAgent
from ._ledger import Ledger
from ._pricing import unpriced_under_a_limit, warn_of
from ._reply import Reply
from ._roster import Roster, attachments_in
from ._setup import Setup
from ._skills import Skill, as_skills
from ._stream import Echo, open_stream
from ._subagent import Subagent

Structured = TypeVar("Structured", bound=BaseModel)


class LeadAgent(Chat[Any, Any]):
    """A chatlas Chat that can delegate. Make one for each user session.

    Args:
        client: Any chatlas Chat. Its provider, prompt, tools, tool callbacks and parameters
            carry over, its turns do not, and it is left unchanged.
        subagents: The agents that the lead may delegate to.
        limits: Bounds on each reply, and on each `delegate()` call. By default, `Limits()`.
        delegation_disclosure: Who may see the records. By default, nobody.
        delegation_scope: JSON values that say whose records these are, or a function that
            returns them. `authorize` is given them, and the model is not.
        needs_approval, skills, subtasks, remembers: As for `Subagent`.
        approver: A function that is given each `ApprovalRequest`, before any page is.
        subtask_defaults: The settings for every agent's subtasks, where it has none.
        memory: Where agents keep notes. `subagent_chat` sets it, if its store can keep them.
        prices: For each model's name, the USD for a million `input`, `output` and `cached`
            tokens. They come before the prices that chatlas knows.

    Example:
        >>> lead = LeadAgent(ChatOpenAI(), subagents=[Subagent("poet", "Writes verse.")])
        >>> lead.chat("Get me two haiku, one on rain and one on snow.")
    """

    def __init__(
        self,
        client: AnyChat,
        *,
        subagents: Iterable[Agent] = (),
        limits: Limits | None = None,
        delegation_disclosure: DelegationDisclosure | None = None,
        delegation_scope: Mapping[str, Any] | Callable[[], Mapping[str, Any]] | None = None,
        needs_approval: NeedsApproval = (),
        approver: Approver | None = None,
        skills: Iterable[Skill] = (),
        subtasks: Subtasks | bool = False,
        subtask_defaults: Subtasks | None = None,
        remembers: bool = False,
        memory: Memory | None = None,
        prices: Mapping[str, Mapping[str, float]] | None = None,
    ) -> None:
        if not isinstance(client, Chat):
            raise TypeError(f"client must be a chatlas Chat, not {type(client).__name__}.")
        _check_type("delegation_disclosure", delegation_disclosure, DelegationDisclosure)
        _check_type("subtask_defaults", subtask_defaults, Subtasks)
        _check_type("memory", memory, Memory)
        if approver is not None and not inspect.iscoroutinefunction(approver):
            check_function("approver", approver, arguments=1)
        check_limits(limits)
        super().__init__(client.provider, client.system_prompt, dict(client.kwargs_chat))
        self.limits = limits or Limits()
        self.delegation_disclosure = delegation_disclosure or DelegationDisclosure()
        self._scope = delegation_scope if callable(delegation_scope) else _json(delegation_scope)
        self.memory = memory
        self.data: dict[str, Any] = {}  # for code, through `current_agent()`; no model sees it
        self._subtask_defaults = subtask_defaults or Subtasks()
        self._prices = as_prices(prices)
        self._ledger = Ledger(approver)
        self._originals = Originals()
        self._setup = Setup(
            name=LEAD,
            prompt=self.system_prompt,
            tools=[tool for tool in client.get_tools() if not isinstance(tool, OwnTool)],
            agents=list(Roster(subagents).agents.values()),
            rules=as_rules(needs_approval),
            subtasks=as_subtasks(subtasks),
            remembers=remembers,
            skills=as_skills(skills),
        )
        self._setup.check()
        own = self._setup.own_tools()
        self._own_tools = frozenset(tool.name for tool in own)
        self.set_tools([*self._setup.tools, *own])
        self.set_model_params(**model_params(client))
        for callback in tool_request_callbacks(client):
            self.on_tool_request(callback)
        for callback in tool_result_callbacks(client):
            self.on_tool_result(callback)
        if self._setup.rules:
            self.on_tool_request(refuser(self._setup.rules))
        warn_of(tuple(self._unpriced()))

    @property
    def delegation_scope(self) -> Scope:
        return _json(self._scope() if callable(self._scope) else self._scope)

    @property
    def model(self) -> str:
        return str(self.provider.model)

    @model.setter
    def model(self, value: str) -> None:
        # The provider is shared with the client, and with every other session's lead.
        self.provider = copy.copy(self.provider)
        self.provider.model = value

    async def delegate(
        self, agent: str, task: str, *, attachments: Sequence[Content] = ()
    ) -> DelegationRecord:
        """Run one subagent and return its record. A failure is an outcome, not an exception."""
        chosen = Roster(self._setup.agents).check(agent, task)
        if not all(isinstance(attachment, Content) for attachment in attachments):
            raise TypeError("attachments must be chatlas contents, such as content_image_file().")
        return await self._start(chosen, task, attachments).wait()

    def delegate_sync(
        self, agent: str, task: str, *, attachments: Sequence[Content] = ()
    ) -> DelegationRecord:
        """`delegate()` for a script with no event loop."""
        return wait_for(self.delegate(agent, task, attachments=attachments))

    async def finish(self, seconds: float = 30) -> None:
        """Wait for background work, such as a team's lessons, and cancel what is left in time."""
        await finish(
            [work for work in under_way if work.tree.approvals is self._ledger.approvals], seconds
        )

    def get_delegations(self) -> list[DelegationRecord]:
        """What this lead has started in the open conversation, in start order.

        This is for your own code: no disclosure policy is applied.
        """
        return [delegation.record() for delegation in self._ledger.of(self.conversation_id)]

    def stop(self, delegation_id: str | None = None) -> None:
        """Cancel one delegation and all below it. With no id, cancel all that is under way.

        Like `steer` and `clear_steering`, it can be called from any thread.
        """
        ledger = self._ledger
        if delegation_id is None:
            on_loop(ledger.loop, lambda: ledger.stop_all("cancelled"))
        else:
            work = ledger.find(delegation_id)
            on_loop(ledger.loop, lambda: work.stop("cancelled", "Stopped on request."))

    def steer(self, delegation_id: str, message: str) -> None:
        """Send a running subagent a message, which goes with its next model request."""
        on_loop(self._ledger.loop, lambda: self._ledger.find(delegation_id).steer(message))

    def clear_steering(self, delegation_id: str) -> list[str]:
        """Take back, and return, the messages that have not yet been delivered."""
        return on_loop(self._ledger.loop, self._ledger.find(delegation_id).clear_steering)

    @property
    def active_agent(self) -> RunningAgent:
        """The agent that takes the user's next message: the lead, unless it has handed off."""
        return RunningAgent(self._ledger.stack.active or self._now())

    def subtask_settings(self, agent: str | None = None) -> Subtasks:
        """What the subtasks of the lead, or of the named agent below it, would run with."""
        waiting: list[tuple[Setup, Model]] = [(self._setup, Model.of(self).for_child())]
        seen = set()
        for setup, model in waiting:
            if agent is None or (agent == setup.name and setup is not self._setup):
                return resolved((setup.subtasks or Subtasks(), self._subtask_defaults), model)
            for child in setup.agents:
                if isinstance(child, Subagent) and child not in seen:
                    seen.add(child)
                    own = Model.of(child._chat).for_child() if child._chat else model
                    waiting.append((child._setup, own))
        raise ValueError(f"There is no model-backed agent named {agent!r} below this lead.")

    def register_tool(self, func: Any, **options: Any) -> None:
        """As chatlas's, and any callable will do."""
        register(self, func, **options)

    def set_turns(self, turns: Sequence[Turn]) -> None:
        # A reply under way belongs to the turns that are being replaced.
        on_loop(self._ledger.loop, lambda: self._ledger.stop_reply("interrupted"))
        on_loop(self._ledger.loop, self._ledger.stack.clear)
        super().set_turns(turns)
        self._originals.keep_only(turns)
        if not turns:
            self._ledger.release({delegation.id for delegation in self._ledger.of(None)})
            self.conversation_id = None
        self._ledger.changed()

    async def stream_async(
        self,
        *args: Content | str,
        content: Literal["text", "all"] = "text",
        echo: Echo = "none",
        data_model: type[BaseModel] | None = None,
        kwargs: Mapping[str, Any] | None = None,
        controller: StreamController | None = None,
    ) -> AsyncGenerator[Any, None]:
        """Start a reply, and stream it. Closing the stream stops the reply and its subagents."""
        reply = self._start_reply(args, data_model, kwargs or {}, controller)
        return await open_stream(reply, content, echo)

    async def chat_async(
        self,
        *args: Content | str,
        echo: Echo = "output",
        stream: bool = True,
        kwargs: Mapping[str, Any] | None = None,
    ) -> ChatResponseAsync:
        response = ChatResponseAsync(await self.stream_async(*args, echo=echo, kwargs=kwargs))
        await response.get_content()
        return response

    def stream(self, *args: Content | str, **options: Any) -> Generator[Any, None, None]:
        return iterate(wait_for(self.stream_async(*args, **options)))

    def chat(
        self,
        *args: Content | str,
        echo: Echo = "output",
        stream: bool = True,
        kwargs: Mapping[str, Any] | None = None,
    ) -> ChatResponse:
        response = ChatResponse(self.stream(*args, echo=echo, kwargs=kwargs))
        response.get_content()
        return response

    def chat_structured(
        self, *args: Content | str, data_model: type[Structured], **options: Any
    ) -> Structured:
        # chatlas's own refuses a chat that has an async tool, as `delegate` is.
        return wait_for(self.chat_structured_async(*args, data_model=data_model, **options))

    async def chat_structured_async(
        self, *args: Content | str, data_model: type[Structured], **options: Any
    ) -> Structured:
        question, model = _question(args), Model.of(self)
        params = {**model.params, "stream": False, **(options.get("kwargs") or {})}
        params["stream"] = options.get("stream", params["stream"])
        outside = Job(replace(self._tree(), allowance=None), model, Budget({}), Permissions(()))
        turns = [*self._originals.restored(self.get_turns()), question]
        exchange = Exchange(
            outside, turns, model=replace(model, params=params), data_model=data_model
        )
        turn, _ = await exchange.next_turn(self.system_prompt, self.get_tools())
        values = [content.value for content in turn.contents if isinstance(content, ContentJson)]
        if len(values) != 1:
            raise ValueError(f"Data extraction failed: {len(values)} data results received.")
        self._add_turns([question, turn])
        if options.get("echo", "none") != "none":
            print(values[0])
        return data_model.model_validate(values[0])

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        # shinychat copies the lead for titles and greetings. The copy has started nothing,
        # and shares whatever may hold a lock or a connection.
        callbacks = (*tool_request_callbacks(self), *tool_result_callbacks(self))
        settings = (self._setup, self._scope, self._subtask_defaults, self.delegation_disclosure)
        shared = (*settings, self.memory, self.data, *self.get_tools(), *callbacks)
        memo.update({id(item): item for item in shared})
        memo[id(self._ledger)] = Ledger(self._ledger.approvals.approver)
        return super().__deepcopy__(memo)  # type: ignore[no-untyped-call]

    def _start(self, agent: Agent, task: str, attachments: Sequence[Content] = ()) -> Delegation:
        Roster([agent]).check(agent.name, task)
        self._check_rules()
        root = self._root()
        try:
            work = Delegation(agent, task, root, attachments=attachments)
        except LimitReached as limit:
            raise ValueError(f"This lead's limits allow no delegation. {limit}") from None
        work.keep_time(root.budget)
        return work

    def _start_reply(
        self,
        args: Sequence[Content | str],
        data_model: type[BaseModel] | None,
        kwargs: Mapping[str, Any],
        controller: StreamController | None,
    ) -> Reply:
        question = _question(args)
        self._check_rules()
        self._ledger.stop_reply("cancelled")
        if not self._ledger.stack.handoffs:
            self._ledger.stack.recover(left_open(self.get_turns(), self._ledger.record_of))
        self.add_turn(question)
        turns = self._originals.restored(self.get_turns())

        tools = self.get_tools()
        setup = replace(
            self._setup,
            prompt=self.system_prompt,
            tools=[tool for tool in tools if not isinstance(tool, OwnTool)],
            on_request=tool_request_callbacks(self),
            on_result=tool_result_callbacks(self),
            withheld=self._own_tools - {tool.name for tool in tools if isinstance(tool, OwnTool)},
        )
        attachments = attachments_in(without_handoffs(turns))
        model = Model.of(self)
        tree, budget = self._tree(new_anchor(turns)), Budget.of(self.limits)
        reply = Reply(tree, model, budget, Permissions(setup.rules), self._add_turns)
        own = replace(model, params={**model.params, **kwargs})
        exchange = Exchange(reply, turns, model=own, data_model=data_model)
        reply.start(question, exchange, lambda: setup.run(reply, exchange, attachments), controller)
        return reply

    def _check_rules(self) -> None:
        """Not when the lead is made, since tools can be registered on it after that."""
        replace(self._setup, tools=[*self._setup.tools, *self.get_tools()]).check_rules()

    def _add_turns(self, turns: list[Turn]) -> None:
        for turn in turns:
            self.add_turn(self._originals.saved(turn))

    def _now(self) -> Job:
        return self._ledger.reply or self._root()

    def _root(self) -> Job:
        """The parent of work that code starts."""
        budget = Budget.of(self.limits)
        return Job(self._tree(), Model.of(self), budget, Permissions(self._setup.rules))

    def _tree(self, anchor: str | None = None) -> Tree:
        return Tree(
            conversation_id=self.conversation_id,
            anchor=anchor,
            data=self.data,
            lead=self._now,
            agents=self._setup.agents,
            approvals=self._ledger.approvals,
            stack=self._ledger.stack,
            results=self._ledger.results,
            allowance=self._ledger.allowance,
            prices=self._prices,
            unpriced=self._ledger.unpriced,
            memory=self.memory,
            subtask_defaults=self._subtask_defaults,
            changed=self._ledger.changed,
            wrote=self._ledger.wrote,
        )

    def _unpriced(self, *, is_limited: bool = False) -> list[str]:
        """The models that a cost limit should cover, and cannot."""
        allowance = self._ledger.allowance
        is_limited = (
            is_limited or limits_cost(self.limits) or bool(allowance and allowance.limits_cost)
        )
        model = Model(self.provider, {})
        found = unpriced_under_a_limit(
            model, self._setup.agents, self._prices, is_limited=is_limited
        )
        return sorted({*found, *self._ledger.unpriced})

    def _branch(self) -> Branch:
        reply = self._ledger.reply
        return Branch(self.get_turns(), running=reply.tree.anchor if reply else None)


def _question(args: Sequence[Content | str]) -> Turn:
    if not args:
        raise ValueError("Give the lead at least one message or attachment.")
    return UserTurn([well_formed(arg) if isinstance(arg, str) else arg for arg in args])


def _check_type(name: str, value: object, kind: type) -> None:
    if value is not None and not isinstance(value, kind):
        raise TypeError(f"{name} must be a {kind.__name__}, not {type(value).__name__}.")


def _json(scope: object) -> Scope:
    """A fresh copy, as it will read back from storage."""
    if not isinstance(scope, Mapping | None):
        raise TypeError(f"delegation_scope must be a mapping, not {type(scope).__name__}.")
    try:
        fresh: Scope = orjson.loads(orjson.dumps(dict(scope or {})))
    except TypeError as error:
        raise TypeError(f"delegation_scope must hold only JSON values: {error}") from None
    if CONVERSATION_KEY in fresh:
        raise ValueError(f"delegation_scope cannot hold {CONVERSATION_KEY!r}: the history adds it.")
    return fresh
