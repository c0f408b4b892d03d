"""The agent that talks to the user."""

import copy
import inspect
from collections.abc import (
    AsyncGenerator,
    Callable,
    Generator,
    Iterable,
    Mapping,
    MutableMapping,
    Sequence,
)
from typing import Any, Literal, Self, TypeVar

import orjson
from chatlas import Chat, StreamController, Turn, UserTurn
from chatlas.types import ChatResponse, ChatResponseAsync, Content
from pydantic import BaseModel

from ..files import Artifact
from ..models import AnyChat, as_prices, model_params, tool_request_callbacks, tool_result_callbacks
from ..records import (
    CONVERSATION_KEY,
    DelegationDisclosure,
    DelegationRecord,
    Scope,
    check_function,
    well_formed,
)
from ..runtime import (
    LEAD,
    Agent,
    Approver,
    Limits,
    NeedsApproval,
    StateLog,
    as_rules,
    check_limits,
    iterate,
    on_loop,
    refuser,
    wait_for,
)
from ..tools import OwnTool, register
from ._dispatcher import Dispatcher, LeadChat
from ._files import with_stand_ins
from ._from_code import block_for, delegate_from_code
from ._handle import RunningAgent, state_of
from ._live_work import LiveWork
from ._memory import Memory
from ._pricing import warn_of
from ._roster import Roster
from ._setup import Setup
from ._skills import Skill, as_skills
from ._stream import Echo, open_stream
from ._subtasks import Subtasks, as_subtasks

Structured = TypeVar("Structured", bound=BaseModel)


class LeadAgent(LeadChat):
    """A chatlas Chat that can delegate. Make one for each user session.

    Args:
        client: Any chatlas Chat. Its provider, prompt, tools, tool callbacks and parameters
            carry over, its turns do not, and it is left unchanged.
        subagents: The agents that the lead may delegate to.
        limits: Bounds on each reply, and on each `delegate()` call. By default, `Limits()`.
        delegation_disclosure: Who may see the records. By default, nobody.
        delegation_scope: JSON values that say whose records these are, or a function that
            returns them. `authorize` is given them, and the model is not.
        needs_approval, skills, subtasks: As for `Subagent`.
        remembers: True gives it tools for its notes. With "auto", notes are drawn from what the
            user says, and those that matter come with each message.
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
        remembers: bool | Literal["auto"] = False,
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
        setup = Setup(
            name=LEAD,
            prompt=self.system_prompt,
            tools=[tool for tool in client.get_tools() if not isinstance(tool, OwnTool)],
            agents=list(Roster(subagents).agents.values()),
            rules=as_rules(needs_approval),
            subtasks=as_subtasks(subtasks),
            remembers=remembers,
            skills=as_skills(skills),
        )
        setup.check()
        self._dispatcher = Dispatcher(
            self, setup, approver, as_prices(prices), subtask_defaults or Subtasks()
        )
        self.set_tools([*setup.tools, *setup.own_tools()])
        self.set_model_params(**model_params(client))
        for callback in tool_request_callbacks(client):
            self.on_tool_request(callback)
        for callback in tool_result_callbacks(client):
            self.on_tool_result(callback)
        if setup.rules:
            self.on_tool_request(refuser(setup.rules))
        warn_of(tuple(self._dispatcher.unpriced()))

    @property
    def delegation_scope(self) -> Scope:
        """Whose records these are, as a fresh copy."""
        return _json(self._scope() if callable(self._scope) else self._scope)

    @property
    def state(self) -> MutableMapping[str, Any]:
        """JSON values that all agents' code shares, and that are saved with the conversation."""
        return state_of(self._dispatcher)

    @property
    def model(self) -> str:
        """The model's name. Setting it changes this lead alone, and not its client."""
        return str(self.provider.model)

    @model.setter
    def model(self, value: str) -> None:
        # The provider is shared with the client, and with every other session's lead.
        self.provider = copy.copy(self.provider)
        self.provider.model = value

    async def delegate(
        self, agent: str, task: str, *, attachments: Sequence[Content | Artifact] = ()
    ) -> DelegationRecord:
        """Run one subagent and return its record. A failure is an outcome, not an exception.

        Inside a tool of this lead or its subagents, it is a child of the agent that called that.

        Args:
            agent: The name of one of the lead's subagents. It is waited for, even if it is a
                `background` one.
            task: All that it is told.
            attachments: chatlas contents, such as `content_image_file()` gives, or `Artifact`s.

        Example:
            >>> record = await lead.delegate("poet", "A haiku on rain.")
        """
        chosen = Roster(self._dispatcher.setup.agents).check(agent, task)
        if not all(isinstance(attachment, Content | Artifact) for attachment in attachments):
            raise TypeError(
                "attachments must be chatlas contents, such as content_image_file(), or Artifacts."
            )
        given = await self._dispatcher.attach(attachments)
        caller = self._dispatcher.calling_job()
        if caller:
            caller.tree.files.note_uploads(given)
            return await delegate_from_code(caller, chosen, task, attachments=given)
        return await self._dispatcher.start_delegation(chosen, task, given).wait()

    def delegate_sync(
        self, agent: str, task: str, *, attachments: Sequence[Content | Artifact] = ()
    ) -> DelegationRecord:
        """`delegate()` for a script with no event loop.

        Args:
            agent, task, attachments: As for `delegate`.

        Example:
            >>> lead.delegate_sync("poet", "A haiku on rain.").outcome.answer
        """
        caller = self._dispatcher.calling_job()
        work = self.delegate(agent, task, attachments=attachments)
        return block_for(caller, work) if caller else wait_for(work)

    async def follow_up(self, delegation_id: str, message: str) -> DelegationRecord:
        """Ask a subagent more, and return the new record, which `continues` the old one.

        Its model gets the earlier transcript. The old record does not change.

        Args:
            delegation_id: A settled delegation of the open conversation, live or restored.
            message: The further question. To retry one that failed, say so here.

        Raises:
            ValueError: There is no such record, it is still at work, or it cannot go on.

        Example:
            >>> later = await lead.follow_up(record.delegation_id, "And for 2024?")
        """
        if not isinstance(delegation_id, str) or not isinstance(message, str):
            raise TypeError("delegation_id and message must be text.")
        return await self._dispatcher.start_follow_up(delegation_id, message).wait()

    async def finish(self, seconds: float = 30) -> None:
        """Wait for this process's background work, and cancel what is left in time.

        That is a team's lessons, and background subagents. A job in a store is left to go on.

        Args:
            seconds: How long to wait.

        Example:
            >>> await lead.finish(seconds=60)
        """
        await self._work.finish_background(seconds)

    def get_delegations(self) -> list[DelegationRecord]:
        """What this lead has started in the open conversation, in start order.

        This is for your own code: no disclosure policy is applied. A background job that is in
        a store is not among them.

        Example:
            >>> [record.outcome.status for record in lead.get_delegations()]
        """
        return [delegation.record() for delegation in self._work.of(self.conversation_id)]

    def stop(self, delegation_id: str | None = None) -> None:
        """Cancel one delegation and all below it, or all that is under way.

        Like `steer` and `clear_steering`, it can be called from any thread.

        Args:
            delegation_id: The one to cancel. By default, all. A background job that is in a store
                stops only by its id.

        Example:
            >>> lead.stop(record.delegation_id)
        """
        if delegation_id is None:
            on_loop(self._work.loop, lambda: self._work.stop_all("cancelled"))
        else:
            delegation = self._work.find(delegation_id)
            on_loop(self._work.loop, lambda: delegation.stop("cancelled", "Stopped on request."))

    def steer(self, delegation_id: str | None, message: str) -> None:
        """Send a running agent a message, which goes with its next model request.

        Args:
            delegation_id: A delegation that is under way, or None to add to the lead's reply.
            message: Up to 10,000 characters.

        Example:
            >>> lead.steer(record.delegation_id, "Only the last quarter.")
        """
        on_loop(self._work.loop, lambda: self._work.find(delegation_id).steer(message))

    def clear_steering(self, delegation_id: str | None) -> list[str]:
        """Take back, and return, the messages that have not yet been delivered.

        Args:
            delegation_id: The delegation that they were for, or None for the lead's reply.

        Example:
            >>> unsent = lead.clear_steering(record.delegation_id)
        """
        return on_loop(self._work.loop, self._work.find(delegation_id).clear_steering)

    @property
    def active_agent(self) -> RunningAgent:
        """The agent that takes the user's next message: the lead, unless it has handed off."""
        return RunningAgent(self._work.stack.active or self._dispatcher.lead_job())

    def subtask_settings(self, agent: str | None = None) -> Subtasks:
        """What an agent's subtasks would run with.

        Args:
            agent: The name of an agent below the lead. By default, the lead.

        Example:
            >>> lead.subtask_settings("poet").model
        """
        return self._dispatcher.subtask_settings(agent)

    def register_tool(self, func: Any, **options: Any) -> None:
        """Give the lead a tool of its own.

        Args:
            func: Any callable, or a chatlas `Tool`.
            options: As for chatlas's `Chat.register_tool`.

        Example:
            >>> lead.register_tool(functools.partial(lookup, tenant="ours"))
        """
        register(self, func, **options)

    def set_turns(self, turns: Sequence[Turn]) -> None:
        """Replace the conversation. A reply or a handoff under way ends as `interrupted`.

        Args:
            turns: The new turns. With none, `conversation_id` is cleared too.

        Example:
            >>> lead.set_turns([])
        """
        # A reply under way belongs to the turns that are being replaced.
        on_loop(self._work.loop, lambda: self._work.stop_reply("interrupted"))
        on_loop(self._work.loop, self._work.stack.clear)
        self._dispatcher.take_turns(turns)
        self._work.noted = None
        if not turns:
            self._work.release({delegation.id for delegation in self._work.of(None)})
            self._work.forget_files(None)
            self._dispatcher.first_state = StateLog()
            self.conversation_id = None
        self._work.changed()

    async def stream_async(
        self,
        *args: Content | str,
        content: Literal["text", "all"] = "text",
        echo: Echo = "none",
        data_model: type[BaseModel] | None = None,
        kwargs: Mapping[str, Any] | None = None,
        controller: StreamController | None = None,
    ) -> AsyncGenerator[Any, None]:
        """Start a reply, and stream it. Closing the stream stops the reply and its subagents.

        Args:
            args: The message: text, chatlas contents and `Artifact`s.
            content: "text", or "all" for the tool calls and their results too.
            echo: Anything but "none" also prints the text.
            data_model: A pydantic model that the answer has to fit.
            kwargs: More arguments for the lead's own requests.
            controller: Cancelling it stops the reply.

        Example:
            >>> async for chunk in await lead.stream_async("A haiku, please."): ...
        """
        question = _question(await with_stand_ins(args, self._dispatcher.uploads))
        reply = self._dispatcher.start_reply(question, data_model, kwargs or {}, controller)
        return await open_stream(reply, content, echo)

    async def chat_async(
        self,
        *args: Content | str,
        echo: Echo = "output",
        stream: bool = True,
        kwargs: Mapping[str, Any] | None = None,
    ) -> ChatResponseAsync:
        """Run a reply to its end.

        Args:
            args, echo, kwargs: As for `stream_async`.
            stream: Has no effect. To not stream, set `stream=False` in `kwargs_chat`.

        Example:
            >>> response = await lead.chat_async("A haiku, please.", echo="none")
        """
        response = ChatResponseAsync(await self.stream_async(*args, echo=echo, kwargs=kwargs))
        await response.get_content()
        return response

    def stream(self, *args: Content | str, **options: Any) -> Generator[Any, None, None]:
        """`stream_async()` for a script with no event loop.

        Args:
            args, options: As for `stream_async`.

        Example:
            >>> "".join(lead.stream("A haiku, please."))
        """
        return iterate(wait_for(self.stream_async(*args, **options)))

    def chat(
        self,
        *args: Content | str,
        echo: Echo = "output",
        stream: bool = True,
        kwargs: Mapping[str, Any] | None = None,
    ) -> ChatResponse:
        """`chat_async()` for a script with no event loop.

        Args:
            args, echo, stream, kwargs: As for `chat_async`.

        Example:
            >>> lead.chat("A haiku, please.")
        """
        response = ChatResponse(self.stream(*args, echo=echo, kwargs=kwargs))
        response.get_content()
        return response

    def chat_structured(
        self, *args: Content | str, data_model: type[Structured], **options: Any
    ) -> Structured:
        """`chat_structured_async()` for a script with no event loop.

        Args:
            args, data_model, options: As for `chat_structured_async`.

        Example:
            >>> lead.chat_structured("Ann is 31.", data_model=Person)
        """
        # chatlas's own refuses a chat that has an async tool, as `delegate` is.
        return wait_for(self.chat_structured_async(*args, data_model=data_model, **options))

    async def chat_structured_async(
        self, *args: Content | str, data_model: type[Structured], **options: Any
    ) -> Structured:
        """Ask for structured data, in one request that runs no tool and that no limit counts.

        Args:
            args: The message: text, and chatlas contents.
            data_model: The pydantic model to return.
            options: `echo`, `stream` and `kwargs`, as for chatlas.

        Example:
            >>> person = await lead.chat_structured_async("Ann is 31.", data_model=Person)
        """
        params = {"stream": False, **(options.get("kwargs") or {})}
        params["stream"] = options.get("stream", params["stream"])
        value = await self._dispatcher.extract(_question(args), data_model, params)
        if options.get("echo", "none") != "none":
            print(value)
        return data_model.model_validate(value)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _dispatcher=self._dispatcher.for_copy(twin))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        # shinychat copies the lead for titles and greetings. The copy has started nothing,
        # and shares whatever may hold a lock or a connection.
        callbacks = (*tool_request_callbacks(self), *tool_result_callbacks(self))
        settings = (self._scope, self.delegation_disclosure, self.memory, self.data)
        shared = (*settings, *self.get_tools(), *callbacks)
        memo.update({id(item): item for item in shared})
        return super().__deepcopy__(memo)  # type: ignore[no-untyped-call]

    @property
    def _work(self) -> LiveWork:
        return self._dispatcher.work


def dispatcher_of(lead: LeadAgent) -> Dispatcher:
    """The way in for the project's other packages. A lead's own names are all public."""
    return lead._dispatcher  # noqa: SLF001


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
