"""A message that starts with @name goes to that agent. This takes the place of the lead's model."""

from collections.abc import Sequence

from chatlas import Turn
from chatlas.types import Content, ContentText

from ..runtime import Agent, mark, traits_of
from ._local import Contents, LocalProvider, Request, tool_request
from ._roster import DELEGATE, DIRECT, HAND_OFF


class DirectMessage(LocalProvider):
    def __init__(self, agent: Agent, task: str, attachments: list[int]) -> None:
        super().__init__(name="Built-in", model="direct-message")
        self.agent = agent
        self._task = task
        self._attachments = attachments
        self._was_sent = False

    def respond(self, request: Request) -> Contents:
        if self._was_sent:
            errors = [str(result.error) for result in request.results if result.error]
            return [ContentText(text=" ".join(errors) or "*(That went straight to the subagent.)*")]
        if not self._task:
            return [ContentText(text="Write the task after the subagent's name.")]
        self._was_sent = True
        arguments: dict[str, object] = {"agent": self.agent.name, "task": self._task}
        takes_over = traits_of(self.agent).handoff
        if self._attachments and not takes_over:
            arguments["attachments"] = self._attachments
        call = tool_request(HAND_OFF if takes_over else DELEGATE, arguments)
        mark(call, **{DIRECT: "true"})
        return [call]


def direct_message(
    question: Turn, agents: Sequence[Agent], attachments: Sequence[Content]
) -> DirectMessage | None:
    """A name may hold spaces, so the longest that fits is meant."""
    first = question.contents[0]
    text = first.text.strip() if isinstance(first, ContentText) else ""
    for agent in sorted(agents, key=lambda each: -len(each.name)):
        address = f"@{agent.name}"
        rest = text[len(address) :]
        is_whole_name = not rest[:1].strip() or rest[0] in ":,"
        if text[: len(address)].lower() == address.lower() and is_whole_name:
            own = {id(content) for content in question.contents}
            numbers = [n for n, each in enumerate(attachments, 1) if id(each) in own]
            task = rest.removeprefix(":").removeprefix(",").strip()
            return DirectMessage(agent, task or "See the attached." * bool(numbers), numbers)
    return None
