"""Runs deepagents' graph for one delegation.

The graph decides what happens. Its model is the delegation's, its subagents start delegations,
and its interrupts go to the lead's approvals, so limits, Stop and records need nothing new.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from chatlas import ContentToolRequest, ContentToolResult, Tool
from deepagents import create_deep_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from .._errors import Refusal
from .._threads import in_thread
from ..agents import DELEGATE, Roster, Subagent, delegated, tool_request
from ..runtime import (
    READ_RESULT,
    Agent,
    Call,
    Delegation,
    cleared,
    current_call,
    mark,
    new_id,
    run_tool,
)
from ..tools import failure, noting_edit, text_of
from ._deep_model import DelegationModel
from ._supervised import Supervisor

MAX_GRAPH_STEPS = 10_000  # The limits end a run long before.

# deepagents adds an agent of this name, which would leave no record, unless it is given one.
_GENERAL = "general-purpose"


class Supervision(AgentMiddleware[Any, Any, Any]):
    def __init__(self, supervisor: Supervisor, job: Delegation) -> None:
        super().__init__()
        self._supervisor, self._job = supervisor, job
        own = [tool for tool in supervisor.tools if isinstance(tool, Tool)]
        general = Subagent(_GENERAL, "Does a part that no member is made for.", tools=own)
        self._agents: dict[str, Agent] = {_GENERAL: general}
        self._agents |= {agent.name: agent for agent in supervisor.subagents}
        delegate = Roster(self._agents.values()).tools((), talks_to_user=False)[0]
        self._tools = {tool.name: tool for tool in own} | {DELEGATE: delegate}
        self._calls: dict[str, ContentToolRequest] = {}  # of the last turn, by LangChain's id
        self._approved: dict[int, object] = {}  # their arguments, as a person left them
        self._model = DelegationModel(job, self._on_calls, streamed=supervisor.streamed)

    async def run(self) -> str:
        self._job.equip(self._supervisor.prompt, self._tools)
        graph = await in_thread(self._graph)
        config = {"configurable": {"thread_id": self._job.id}, "recursion_limit": MAX_GRAPH_STEPS}
        given: Any = {"messages": [HumanMessage(self._job.task)]}
        while True:
            if self._supervisor.streamed:
                async for _ in graph.astream(given, config, stream_mode="updates"):
                    pass  # The model and the tools have put it on record by now.
            else:
                await graph.ainvoke(given, config)
            state = await graph.aget_state(config)
            if not state.interrupts:
                steering = self._job.take_messages()
                if not steering:
                    return str(state.values["messages"][-1].text)
                given = {"messages": [HumanMessage(steering[0].text)]}
                continue
            gated = [call for call in self._calls.values() if self._is_gated(call.name)]
            given = Command(resume={"decisions": await asyncio.gather(*map(self._decide, gated))})

    async def awrap_tool_call(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        job, key = self._job, request.tool_call["id"]
        call = self._calls[key]
        current_call.set(Call(job, call))
        arguments = self._approved.pop(id(call), call.arguments)
        returned = None
        try:
            job.before_tool()
            await job.tree.before_effect()
            job.count(tool_calls=1)
            if call.name == DELEGATE and isinstance(arguments, dict):
                Roster(self._agents.values()).asked_for(arguments)
                asked = {"subagent_type": arguments["agent"], "description": arguments["task"]}
                request = request.override(tool_call=request.tool_call | {"args": asked})
            reader = self._model.offered(READ_RESULT) if call.name == READ_RESULT else None
            tool = reader or self._tools.get(call.name)
            if call.name != DELEGATE and isinstance(tool, Tool):
                result = await run_tool(job, tool, call, arguments)
            else:
                returned = await handler(request)
                result = _as_result(returned, call)
        except Refusal as refusal:
            result = failure(call, refusal)
        result = await job.after_tool(result)
        if arguments is not call.arguments:
            result = noting_edit(result, arguments)
        self._model.note_extra(key, result.extra)
        if returned is not None:
            return returned
        text = text_of(result) if result.error is None else f"Error: {result.error}"
        return ToolMessage(text, tool_call_id=key)

    def _graph(self) -> Any:
        def described(tool: Tool) -> StructuredTool:
            function = tool.schema["function"]
            return StructuredTool(
                name=tool.name,
                description=function["description"],
                args_schema=function["parameters"],
            )

        gated = [
            "task" if name == DELEGATE else name for name in self._tools if self._is_gated(name)
        ]
        return create_deep_agent(
            self._model,
            [described(tool) for name, tool in self._tools.items() if name != DELEGATE],
            system_prompt=self._supervisor.prompt,
            middleware=[self],
            subagents=[
                {"name": name, "description": agent.description, "runnable": self._runnable(agent)}
                for name, agent in self._agents.items()
            ],
            interrupt_on={name: {"allowed_decisions": ["approve", "reject"]} for name in gated},
            checkpointer=InMemorySaver(),
        )

    def _runnable(self, agent: Agent) -> RunnableLambda[Any, Any]:
        async def work(state: dict[str, Any]) -> dict[str, Any]:
            self._job.budget.give_up_slot()
            summary = await delegated(agent, state["messages"][-1].text, self._job.attachments)
            key = next(k for k, call in self._calls.items() if call is current_call.get().request)
            self._model.note_extra(key, summary.extra)
            return {"messages": [AIMessage(str(summary.value))]}

        return RunnableLambda(work)

    def _on_calls(self, calls: dict[str, ContentToolRequest]) -> None:
        self._calls = {}
        for key, call in calls.items():
            if call.name == "task":
                given = call.arguments if isinstance(call.arguments, dict) else {}
                asked = {"agent": given.get("subagent_type"), "task": given.get("description")}
                call = tool_request(DELEGATE, asked)
                mark(call, delegation_id=new_id(), anchor=self._job.tree.anchor)
            elif call.name == DELEGATE:  # It was not offered, and must not pass for the one above.
                call = tool_request(f"{DELEGATE}?", {})
            self._calls[key] = call
            self._job.emit(call)

    def _is_gated(self, name: str) -> bool:
        return name in self._tools and bool(self._job.permissions.rules_for(self._tools[name]))

    async def _decide(self, call: ContentToolRequest) -> dict[str, str]:
        try:
            self._approved[id(call)] = await cleared(self._job, self._tools[call.name], call)
        except Refusal as refusal:
            await self._job.after_tool(failure(call, refusal))
            return {"type": "reject", "message": str(refusal)}
        return {"type": "approve"}


def _as_result(returned: Any, call: ContentToolRequest) -> ContentToolResult:
    message = returned.update["messages"][-1] if isinstance(returned, Command) else returned  # type: ignore[index]
    if message.status == "error":
        return failure(call, Refusal(message.text))
    return ContentToolResult(value=str(message.text), request=call)
