"""One run of a team: it starts the parts, and keeps the graph that the panel draws."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from pydantic import BaseModel

from ..records import DelegationRecord
from ..runtime import Agent, Children, Delegation, bounded
from ._graph import Node, steps_of
from ._structured import Structured

Shape = TypeVar("Shape", bound=BaseModel)


class Run:
    def __init__(self, team: Delegation, brief: str | None) -> None:
        self.team = team
        self.brief = f"\n\nAbout this team:\n{brief}" if brief else ""
        self.graph: list[Node] = []
        self.children = Children(team)
        team.steps = lambda: steps_of(self.graph, ended=team.ended)
        team.so_far = self._so_far

    def node(self, agent: str, after: Iterable[Node] = (), round: int | None = None) -> Node:
        node = Node(agent, tuple(after), round)
        self.graph.append(node)
        self.team.tree.changed(self.team)
        return node

    def say(self, text: str) -> None:
        """Write in the team's own transcript."""
        self.team.emit(f"{text}\n\n")

    async def start(self, node: Node, agent: Agent, task: str) -> DelegationRecord:
        node.work = self.children.start(agent, task)
        return await node.work.wait()

    async def ask(self, node: Node, agent: Structured[Shape], task: str) -> Shape:
        return agent.result(await self.start(node, agent, task))

    def parts(self) -> list[Delegation]:
        """Those that it started, and those that its manager or supervisor did."""
        started = [node.work for node in self.graph if node.work]
        return [*started, *(part for node in self.graph for part in node.called())]

    def _so_far(self) -> str:
        """For a run that does not finish: what each agent last said, the latest first."""
        said: dict[str, str] = {}
        for work in reversed(self.parts()):
            text = work.record().outcome.answer if work.ended else work.so_far()
            if text and text.strip() and not isinstance(work.agent, Structured):
                said.setdefault(work.name, bounded(text))
        return with_results("", said).strip()


def with_results(task: str, results: Mapping[str, str], heading: str = "Result from") -> str:
    return "\n\n".join(
        [task, *(f"## {heading} {name}\n\n{bounded(text)}" for name, text in results.items())]
    )


def joined(results: Mapping[str, str]) -> str:
    if len(results) == 1:
        return next(iter(results.values()))
    return "\n\n".join(f"## {name}\n\n{text}" for name, text in results.items())


def roster_of(agents: Iterable[Agent], after: Mapping[str, Iterable[str]]) -> str:
    def line(agent: Agent) -> str:
        needs = ", ".join(after.get(agent.name, ()))
        return f"- {agent.name}: {agent.description}{f' (Works after: {needs}.)' if needs else ''}"

    return "\n".join(map(line, agents))
