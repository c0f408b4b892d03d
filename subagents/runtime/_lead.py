"""The agent that talks to the user."""

import copy
from collections.abc import AsyncGenerator, Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, TypeVar

import orjson
from chatlas import Chat, StreamController, Turn, UserTurn
from chatlas.types import ChatResponse, ChatResponseAsync, Content
from pydantic import BaseModel

from ..records import DelegationDisclosure, DelegationRecord
from ..records._archive import CONVERSATION_KEY
from ..records._disclosure import Scope
from ..records._text import well_formed
from ._chatlas import AnyChat, model_params, tool_request_callbacks, tool_result_callbacks
from ._delegation import Agent, Delegation
from ._errors import LimitReached
from ._exchange import Exchange
from ._job import Tree
from ._ledger import Ledger
from ._limits import Budget, Limits, check_limits
from ._marks import Branch, new_anchor
from ._model import Model
from ._reply import Reply
from ._roster import DelegateTool, Roster, attachments_in, check_tool_names
from ._stream import Echo, open_stream
from ._threads import iterate, wait_for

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
    ) -> None:
        if not isinstance(client, Chat):
            raise TypeError(f"client must be a chatlas Chat, not {type(client).__name__}.")
        if not isinstance(delegation_disclosure, DelegationDisclosure | None):
            raise TypeError("delegation_disclosure must be a DelegationDisclosure.")
        check_limits(limits)
        super().__init__(client.provider, client.system_prompt, dict(client.kwargs_chat))
        self.limits = limits or Limits()
        self.delegation_disclosure = delegation_disclosure or DelegationDisclosure()
        self._scope = delegation_scope if callable(delegation_scope) else _json(delegation_scope)
        self._roster = Roster(subagents)
        self._ledger = Ledger()
        self._data: dict[str, Any] = {}  # for built-in tools; no model sees it

        tools = [tool for tool in client.get_tools() if not isinstance(tool, DelegateTool)]
        check_tool_names(tools)
        self.set_tools([*tools, *self._roster.tools()])
        self.set_model_params(**model_params(client))
        for callback in tool_request_callbacks(client):
            self.on_tool_request(callback)
        for callback in tool_result_callbacks(client):
            self.on_tool_result(callback)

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
        chosen = self._roster.check(agent, task)
        if not all(isinstance(attachment, Content) for attachment in attachments):
            raise TypeError("attachments must be chatlas contents, such as content_image_file().")
        model, budget = Model.of(self).for_child(), Budget.of(self.limits)
        try:
            work = Delegation(chosen, task, self._tree(), model, budget, attachments=attachments)
        except LimitReached as limit:
            raise ValueError(f"This lead's limits allow no delegation. {limit}") from None
        work.keep_time(budget)
        return await work.wait()

    def delegate_sync(
        self, agent: str, task: str, *, attachments: Sequence[Content] = ()
    ) -> DelegationRecord:
        """`delegate()` for a script with no event loop."""
        return wait_for(self.delegate(agent, task, attachments=attachments))

    def get_delegations(self) -> list[DelegationRecord]:
        """What this lead has started in the open conversation, in start order.

        This is for your own code: no disclosure policy is applied.
        """
        return [delegation.record() for delegation in self._ledger.of(self.conversation_id)]

    def set_turns(self, turns: Sequence[Turn]) -> None:
        # A reply under way belongs to the turns that are being replaced.
        self._ledger.stop_reply("interrupted")
        super().set_turns(turns)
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

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        # shinychat copies the lead for titles and greetings. The copy has started nothing,
        # and shares whatever may hold a lock or a connection.
        callbacks = (*tool_request_callbacks(self), *tool_result_callbacks(self))
        shared = (self._roster, self._scope, self.delegation_disclosure, *self.get_tools())
        memo.update({id(item): item for item in (*shared, *callbacks)})
        memo[id(self._ledger)] = Ledger()
        return super().__deepcopy__(memo)  # type: ignore[no-untyped-call]

    def _start_reply(
        self,
        args: Sequence[Content | str],
        data_model: type[BaseModel] | None,
        kwargs: Mapping[str, Any],
        controller: StreamController | None,
    ) -> Reply:
        if not args:
            raise ValueError("Give the lead at least one message or attachment.")
        question = UserTurn([well_formed(a) if isinstance(a, str) else a for a in args])
        self._ledger.stop_reply("cancelled")
        self.add_turn(question)
        turns = list(self.get_turns())

        tools = [tool for tool in self.get_tools() if not isinstance(tool, DelegateTool)]
        if len(tools) < len(self.get_tools()):
            tools += self._roster.tools(attachments_in(turns))
        model = Model.of(self)
        reply = Reply(
            self._tree(new_anchor(turns)),
            model,
            Budget.of(self.limits),
            on_request=tool_request_callbacks(self),
            on_result=tool_result_callbacks(self),
            on_end=self._add_turns,
        )
        own = replace(model, params={**model.params, **kwargs})
        exchange = Exchange(
            reply, self.system_prompt, tools, turns, model=own, data_model=data_model
        )
        reply.start(exchange, controller)
        return reply

    def _add_turns(self, turns: list[Turn]) -> None:
        for turn in turns:
            self.add_turn(turn)

    def _tree(self, anchor: str | None = None) -> Tree:
        ledger = self._ledger
        return Tree(self.conversation_id, anchor, self._data, ledger.results, ledger.changed)

    def _branch(self) -> Branch:
        reply = self._ledger.reply
        return Branch(self.get_turns(), running=reply.tree.anchor if reply else None)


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
