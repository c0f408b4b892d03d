"""The agents that an agent may delegate to, and the `delegate` tool that offers them."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from chatlas import ContentToolResult, Tool, Turn
from chatlas.types import Content, ContentText

from ..records import DelegationRecord, mask_secrets
from ..records._text import clip
from ._delegation import Agent, Delegation
from ._errors import Refusal
from ._exchange import DELEGATE
from ._job import current_call
from ._large import MAX_INLINE_CHARS, READ_RESULT, refer
from ._marks import delegation_id_of, is_question
from ._tools import AnyTool
from ._values import as_file

# How shinychat wraps an attached text file.
_TEXT_FILE = re.compile(r'<file-attachment name="([^"]*)"')

_DESCRIPTION = """\
Hand a task to another agent and get its answer. The agent sees nothing of this conversation, \
so put all that it needs in the task. Calls made in the same turn run at the same time.

Agents:
{agents}"""


class Roster:
    def __init__(self, agents: Iterable[Agent]) -> None:
        if isinstance(agents, Agent | str):
            raise TypeError("subagents must be a list of agents.")
        self.agents: dict[str, Agent] = {}
        for agent in agents:
            if not isinstance(agent, Agent):
                raise TypeError(f"A subagent must be an agent such as Subagent, not {agent!r}.")
            if agent.name in self.agents:
                raise ValueError(f"Two subagents are named {agent.name!r}.")
            self.agents[agent.name] = agent

    def check(self, name: object, task: object) -> Agent:
        """The agent to start, or a ValueError that lists the agents."""
        known = f"The agents are: {', '.join(self.agents) or 'none'}."
        if not isinstance(name, str) or name not in self.agents:
            raise ValueError(f"There is no agent named {name!r}. {known}")
        if not isinstance(task, str) or not task.strip():
            raise ValueError(f"The task must be text that says what to do. {known}")
        return self.agents[name]

    def tools(self, attachments: Sequence[Content] = ()) -> list[Tool]:
        """The `delegate` tool, if there is anyone to delegate to."""
        return [DelegateTool(self, attachments)] if self.agents else []


class DelegateTool(Tool):
    def __init__(self, roster: Roster, attachments: Sequence[Content]) -> None:
        self._roster = roster
        self._attachments = attachments
        properties: dict[str, Any] = {
            "agent": {"type": "string", "enum": list(roster.agents)},
            "task": {"type": "string", "description": "What to do, in full."},
        }
        if attachments:
            listed = "; ".join(f"{n}: {label_of(a)}" for n, a in enumerate(attachments, 1))
            properties["attachments"] = {
                "type": "array",
                "items": {"type": "integer"},
                "description": f"The attachments to pass on, by number, oldest first. {listed}",
            }
        agents = "\n".join(f"- {a.name}: {a.description}" for a in roster.agents.values())
        super().__init__(
            func=self._delegate,
            name=DELEGATE,
            description=_DESCRIPTION.format(agents=agents),
            parameters={
                "type": "object",
                "properties": properties,
                "required": list(properties),
                "additionalProperties": False,
            },
        )

    async def _delegate(self, **arguments: Any) -> ContentToolResult:
        parent, request = current_call.get()
        try:
            agent = self._roster.check(arguments.get("agent"), arguments.get("task"))
        except ValueError as error:
            raise Refusal(str(error)) from None
        delegation = Delegation(
            agent,
            arguments["task"],
            parent.tree,
            parent.model.for_child(),
            parent.budget,
            attachments=self._chosen(arguments.get("attachments") or []),
            parent=parent,
            delegation_id=delegation_id_of(request),
        )
        return _summary(await delegation.wait())

    def _chosen(self, numbers: object) -> list[Content]:
        offered = dict(enumerate(self._attachments, 1))
        if isinstance(numbers, list) and all(isinstance(n, int) and n in offered for n in numbers):
            return [offered[number] for number in dict.fromkeys(numbers)]
        raise Refusal(f"attachments must be a list of these numbers: {list(offered)}.")


def check_tool_names(tools: Iterable[AnyTool]) -> None:
    for tool in tools:
        if tool.name in (DELEGATE, READ_RESULT) and not isinstance(tool, DelegateTool):
            raise ValueError(f"The tool name {tool.name!r} is reserved. Give the tool another.")


def attachments_in(turns: Iterable[Turn]) -> list[Content]:
    return [
        content
        for turn in turns
        if is_question(turn)
        for content in turn.contents
        if not isinstance(content, ContentText | ContentToolResult) or _text_file(content)
    ]


def _text_file(content: Content) -> re.Match[str] | None:
    return _TEXT_FILE.match(content.text) if isinstance(content, ContentText) else None


def label_of(attachment: Content) -> str:
    named = _text_file(attachment)
    return clip(named[1] if named else as_file(attachment).name, 100)


def _summary(record: DelegationRecord) -> ContentToolResult:
    """All that the parent's model learns: the status and a bounded answer."""
    outcome = record.outcome
    lines = [f"Status: {outcome.status}"]
    if outcome.error:
        lines.append(f"Error: {outcome.error}")
    if outcome.answer:
        heading = "Answer" if outcome.status == "completed" else "Incomplete answer"
        # Masking looks past the cut, since half a secret cannot be recognised.
        answer = mask_secrets(clip(outcome.answer, 2 * MAX_INLINE_CHARS))
        lines.append(f"{heading}:\n{clip(answer, MAX_INLINE_CHARS)}")
    result = ContentToolResult(value="\n".join(lines))
    return refer(result, outcome.reference) if outcome.reference else result
