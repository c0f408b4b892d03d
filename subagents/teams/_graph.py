"""The parts of a team's run, and the order among them, as they stand now."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ..records import Settled, Step, Unsettled
from ..runtime import Delegation


@dataclass(eq=False)
class Node:
    agent: str
    after: "tuple[Node, ...]" = ()
    round: int | None = None
    work: Delegation | None = None
    skipped: bool = False
    with_children: bool = False  # Those that it starts are parts too.

    def called(self) -> list[Delegation]:
        """The parts that a manager or a supervisor has started."""
        children = self.work.children if self.work and self.with_children else []
        return [child for child in children if isinstance(child, Delegation)]


def steps_of(graph: Sequence[Node], *, ended: bool) -> tuple[Step, ...]:
    steps: list[Step] = []
    last_places: dict[Node, list[int]] = {}  # of the steps that a node's followers come after
    for node in graph:
        place = len(steps)
        after = [each for before in node.after for each in last_places[before]]
        steps.append(_step(node, after, ended=ended))
        for child in node.called():
            steps.append(_step(Node(child.name, work=child), [place], ended=ended))
        last_places[node] = list(range(place + 1, len(steps))) or [place]
    return tuple(steps)


def _step(node: Node, after: Sequence[int], *, ended: bool) -> Step:
    status: Settled | Unsettled | Literal["pending", "skipped"] = "pending"
    if node.work:
        status = node.work.status
    elif node.skipped or ended:
        status = "skipped"
    return Step(
        agent=node.agent,
        status=status,
        delegation_id=node.work.id if node.work else None,
        after=tuple(after),
        round=node.round,
    )
