"""The parts of a delegation that runs others in some order, as they stand now."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..records import Step

if TYPE_CHECKING:
    from ._delegation import Delegation


@dataclass(eq=False)
class Node:
    agent: str
    after: "tuple[Node, ...]" = ()
    round: int | None = None
    work: "Delegation | None" = None
    skipped: bool = False
    with_children: bool = False  # Those that it starts are parts too.


def steps_of(graph: Sequence[Node], *, ended: bool) -> tuple[Step, ...]:
    nodes, ends = [], {}
    for node in graph:
        nodes.append(node)
        if node.with_children and node.work:
            below = [Node(child.name, (node,), work=child) for child in node.work.children]  # type: ignore[arg-type]
            nodes += below
            ends[node] = below
    places = {node: index for index, node in enumerate(nodes)}

    def step(node: Node) -> Step:
        planned = node in graph
        after = [n for before in node.after for n in (planned and ends.get(before)) or [before]]
        return Step(
            agent=node.agent,
            status=node.work.status
            if node.work
            else "skipped"
            if node.skipped or ended
            else "pending",
            delegation_id=node.work.id if node.work else None,
            after=tuple(places[before] for before in after),
            round=node.round,
        )

    return tuple(map(step, nodes))
