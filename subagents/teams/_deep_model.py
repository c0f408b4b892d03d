"""A LangChain chat model that makes its requests as a delegation, with its provider and limits."""

from collections.abc import Callable, Sequence
from typing import Any

from chatlas import AssistantTurn, ContentToolRequest, ContentToolResult, Tool, Turn, UserTurn
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool

from ..runtime import Delegation, Exchange, new_id
from ..tools import AnyTool

Calls = dict[str, ContentToolRequest]


class DelegationModel(BaseChatModel):
    def __init__(
        self, job: Delegation, on_calls: Callable[[Calls], None], *, streamed: bool
    ) -> None:
        super().__init__()
        self._job, self._on_calls, self._streamed = job, on_calls, streamed
        # The provider's own turns, which may hold signatures that it wants back.
        self._turns: dict[str | None, list[Turn]] = {}  # each with any steering before it
        self._extras: dict[str, Any] = {}  # of results, by call: they may open a large result
        self._offered: list[AnyTool] = []
        self._calls: Calls = {}

    @property
    def _llm_type(self) -> str:
        return "chatlas"

    def offered(self, name: str) -> AnyTool | None:
        """A tool of the last request."""
        return next((tool for tool in self._offered if tool.name == name), None)

    def note_extra(self, call_id: str, extra: object) -> None:
        """The first that is noted for a call stands."""
        self._extras.setdefault(call_id, extra)

    def bind_tools(self, tools: Sequence[Any], **_: Any) -> Any:
        return self.bind(tools=[convert_to_openai_tool(tool)["function"] for tool in tools])

    def _generate(self, *_: Any, **__: Any) -> ChatResult:
        raise NotImplementedError("It would block the event loop.")

    async def _agenerate(self, messages: list[BaseMessage], *_: Any, **options: Any) -> ChatResult:
        prompt = "\n\n".join(m.text for m in messages if isinstance(m, SystemMessage)) or None
        tools = [
            Tool(
                func=print,
                name=t["name"],
                description=t.get("description", ""),
                parameters=t["parameters"],
            )
            for t in options.get("tools", ())
        ]
        exchange = Exchange(self._job, self._as_turns(messages), streamed=self._streamed)
        turn, _limit = await exchange.next_turn(prompt, tools)
        # With ids of ours, since providers repeat theirs.
        calls = {new_id(): c for c in turn.contents if isinstance(c, ContentToolRequest)}
        exchange.check_calls()
        asked = [
            {
                "id": key,
                "name": c.name,
                "args": c.arguments if isinstance(c.arguments, dict) else {},
            }
            for key, c in calls.items()
        ]
        message = AIMessage(turn.text, id=new_id(), tool_calls=asked)
        self._turns[message.id], self._offered = exchange.turns, exchange.sender.offered
        self._calls |= calls
        self._on_calls(calls)
        return ChatResult(generations=[ChatGeneration(message=message)])

    def _as_turns(self, messages: list[BaseMessage]) -> list[Turn]:
        results = {m.tool_call_id: m.text for m in messages if isinstance(m, ToolMessage)}
        turns: list[Turn] = []
        for message in messages:
            if isinstance(message, AIMessage):
                turns += self._turns.get(message.id) or [AssistantTurn(message.text)]
                calls = {
                    str(call["id"]): self._calls[str(call["id"])] for call in message.tool_calls
                }
                answers = [
                    ContentToolResult(
                        value=str(results.get(key, "")), request=call, extra=self._extras.get(key)
                    )
                    for key, call in calls.items()
                ]
                turns += [UserTurn(answers)] if answers else []
            elif not isinstance(message, SystemMessage | ToolMessage):
                turns.append(
                    UserTurn([str(message.text), *([] if turns else self._job.attachments)])
                )
        return turns
