"""The agents that an agent may start, and the tools that offer them to its model."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import cached_property
from typing import Any

from chatlas import ContentToolResult, Turn
from chatlas.types import Content, ContentText

from .._errors import Refusal
from ..files import stand_in, upload_in
from ..records import clip
from ..runtime import (
    Agent,
    Delegation,
    Job,
    Rules,
    Traits,
    current_call,
    delegation_id_of,
    is_agent,
    is_question,
    is_taken_up,
    outcome_left_in,
    read_mark,
    summary_of,
    traits_of,
)
from ..tools import OwnTool, as_file, text_parameter
from ._catalogue import Catalogue
from ._handoff import Handoff
from ._reports import started_in_background
from ._tree import tree_of

# How shinychat wraps an attached text file.
_TEXT_FILE = re.compile(r'<file-attachment name="([^"]*)"')

MAX_NAMES_IN_ERROR = 30

DELEGATE = "delegate"
HAND_OFF = "hand_off"
HAND_BACK = "hand_back"
DIRECT = "direct"  # marks a call that the user made

_DELEGATE = """\
Get the answer to a question, or get a task done, by the agent that is made for it. The agent \
sees nothing of this conversation, so put all that it needs in the task. Calls made in the same \
turn run at the same time."""

_HAND_OFF = """\
Let another agent talk with the user in your place, until it is done. It sees nothing of this \
conversation, so put all that it needs in the task. You then get its summary, and go on."""

# The numbers are in the messages, so that the tool stays the same when a file is attached.
_ATTACHMENTS = {
    "type": "array",
    "items": {"type": "integer"},
    "description": "To pass on files, the number in each one's [Attachment N] label.",
}


class Roster:
    def __init__(self, agents: Iterable[Agent], tool: str = DELEGATE) -> None:
        self._tool = tool
        if is_agent(agents) or isinstance(agents, str):
            raise TypeError("subagents must be a list of agents.")
        self.agents: dict[str, Agent] = {}
        for agent in agents:
            if not is_agent(agent):
                raise TypeError(f"A subagent must be an agent such as Subagent, not {agent!r}.")
            if agent.name in self.agents:
                raise ValueError(f"Two subagents are named {agent.name!r}.")
            self.agents[agent.name] = agent

    def check(self, name: object, task: object) -> Agent:
        """The agent to start, or a ValueError that lists the agents."""
        if isinstance(name, str) and name in self.agents and isinstance(task, str) and task.strip():
            return self.agents[name]
        names = list(self.agents)
        if len(names) > MAX_NAMES_IN_ERROR:
            names = [*get_close_matches(str(name)[:200], names, MAX_NAMES_IN_ERROR, 0), "and more"]
        known = f"The agents are: {', '.join(names) or 'none'}."
        if not isinstance(name, str) or name not in self.agents:
            raise ValueError(f"There is no agent named {name!r}. {known}")
        raise ValueError(f"The task must be text that says what to do. {known}")

    def tools(self, attachments: Sequence[Content] | None, *, talks_to_user: bool) -> list[OwnTool]:
        """Only an agent that has the conversation can hand it off. Any other delegates."""
        agents = self.agents.values()
        takers = Roster((a for a in agents if talks_to_user and traits_of(a).handoff), HAND_OFF)
        workers = Roster(a for a in agents if a.name not in takers.agents)
        hidden = any(roster.catalogue.has_more for roster in (workers, takers))
        return [  # A small model favours the last.
            *([self.catalogue.finder()] if hidden else []),
            *([_hand_off_tool(takers)] if takers.agents else []),
            *([_delegate_tool(workers, attachments)] if workers.agents else []),
        ]

    @cached_property
    def catalogue(self) -> Catalogue:
        descriptions = {name: agent.description for name, agent in self.agents.items()}
        return Catalogue("agents", descriptions, self._entry)

    def _entry(self, name: str, description: str) -> str:
        """With the name first, a small model takes it for a tool of its own."""
        return f"{description.rstrip().removesuffix('.')}: {self._tool} to {name}."

    def listed(self, description: str) -> str:
        return f"{description}\n{self.catalogue.listing}"

    def parameters(self) -> dict[str, Any]:
        return {
            "task": text_parameter("What to do, in full."),
            "agent": self.catalogue.parameter(),
        }

    def asked_for(self, arguments: dict[str, Any]) -> Agent:
        try:
            return self.check(arguments.get("agent"), arguments.get("task"))
        except ValueError as error:
            raise Refusal(str(error)) from None


def agents_of(traits: Traits, job: Job | None) -> list[Agent]:
    """Those that it may start: its own, and the members of a team that it manages."""
    lent = job.lent_agents if isinstance(job, Delegation) else ()
    names = {agent.name for agent in lent}
    return [*(agent for agent in traits.agents if agent.name not in names), *lent]


def rules_on_starting(agents: Sequence[str]) -> Rules:
    """With these, a model's call to one of the agents needs approval."""

    def names_one(arguments: dict[str, Any]) -> bool:
        return arguments.get("agent") in agents

    return ((DELEGATE, names_one), (HAND_OFF, names_one)) if agents else ()


async def delegated(
    agent: Agent, task: str, attachments: Sequence[Content] = ()
) -> ContentToolResult:
    """Inside a tool that delegates: run the agent, and return what the caller's model gets."""
    if not task.strip():
        raise Refusal("The task must be text that says what to do.")
    parent, request = current_call.get()
    left = outcome_left_in(parent.tree, delegation_id_of(request))
    if left:
        return summary_of(left, parent.tree)
    if traits_of(agent).background and parent.id is None:  # Any other agent needs the answer.
        return await started_in_background(agent, task, attachments)
    work = Delegation(
        agent,
        task,
        parent,
        attachments=attachments,
        delegation_id=delegation_id_of(request),
        direct=bool(read_mark(request, DIRECT)),
    )
    return summary_of((await work.wait()).outcome, work.tree)


def _delegate_tool(roster: Roster, attachments: Sequence[Content] | None) -> OwnTool:
    """`attachments` is None for an agent that will never have any."""
    offered: dict[int | str, Content] = dict(enumerate(attachments or (), 1))

    async def chosen(wanted: object) -> list[Content]:
        """A model may well give a file's name in place of a number."""
        files = current_call.get().job.tree.files
        if isinstance(wanted, list) and all(isinstance(each, int | str) for each in wanted):
            if any(isinstance(each, str) for each in wanted):
                await files.restore()
            named = (file for file in files.by_name.values() if file.name in wanted)
            known = offered | {file.name: stand_in(file) for file in named}
            if all(each in known for each in wanted):
                return [known[each] for each in dict.fromkeys(wanted)]
        if not offered:
            raise Refusal("There are no attachments. Call it again without any.")
        raise Refusal(f"attachments must be a list of these numbers: {list(offered)}.")

    async def delegate(**arguments: Any) -> ContentToolResult:
        agent = roster.asked_for(arguments)
        parent, request = current_call.get()
        has_its_own = is_taken_up(parent.tree, delegation_id_of(request))
        given = [] if has_its_own else await chosen(arguments.get("attachments") or [])
        return await delegated(agent, arguments["task"], given)

    optional = {} if attachments is None else {"attachments": _ATTACHMENTS}
    description, parameters = roster.listed(_DELEGATE), roster.parameters()
    return OwnTool(delegate, DELEGATE, description, parameters, optional=optional, delegates=True)


def _hand_off_tool(roster: Roster) -> OwnTool:
    async def hand_off(**arguments: Any) -> str:
        agent, (parent, request) = roster.asked_for(arguments), current_call.get()
        try:
            tree_of(parent).stack.push(agent, arguments["task"], parent, delegation_id_of(request))
        except ValueError as error:
            raise Refusal(str(error)) from None
        return f"{agent.name} took the conversation. Its summary follows, if it left one."

    description = roster.listed(_HAND_OFF)
    return OwnTool(hand_off, HAND_OFF, description, roster.parameters(), delegates=True)


async def _hand_back(summary: str) -> str:
    job = current_call.get().job
    assert isinstance(job, Handoff)
    job.end(summary)
    return "Handed back."


hand_back = OwnTool(
    _hand_back,
    HAND_BACK,
    "You are talking with the user in another agent's place. Call this to give the conversation "
    "back, once your task is done or the user wants something else.",
    {"summary": text_parameter("What came of it. The other agent will know nothing else.")},
)


def attachments_in(turns: Iterable[Turn]) -> list[Content]:
    return [
        content
        for turn in turns
        if is_question(turn)
        for content in turn.contents
        if not isinstance(content, ContentText | ContentToolResult) or _text_file(content)
    ]


def with_labels(turns: Sequence[Turn], attachments: Sequence[Content]) -> list[Turn]:
    """Each attachment is followed by the number that `delegate` knows it by."""
    numbers = {id(attachment): number for number, attachment in enumerate(attachments, 1)}
    labelled = []
    for turn in turns:
        contents: list[Content] = []
        for content in turn.contents:
            contents.append(content)
            number = numbers.get(id(content))
            if number:
                contents.append(ContentText(text=f"[Attachment {number}: {label_of(content)}]"))
        is_changed = len(contents) > len(turn.contents)
        labelled.append(turn.model_copy(update={"contents": contents}) if is_changed else turn)
    return labelled


def _text_file(content: Content) -> re.Match[str] | None:
    return _TEXT_FILE.match(content.text) if isinstance(content, ContentText) else None


def label_of(attachment: Content) -> str:
    upload = upload_in(attachment)
    if upload:
        return clip(upload.name, 100)
    named = _text_file(attachment)
    return clip(named[1] if named else as_file(attachment).name, 100)
