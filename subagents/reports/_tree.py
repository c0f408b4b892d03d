"""Records as a tree."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ..records import DelegationRecord, Usage
from ..runtime import total

_NOTHING = Usage()


@dataclass
class Node:
    record: DelegationRecord
    depth: int = 0
    children: list["Node"] = field(default_factory=list)
    total: Usage = _NOTHING  # of its subtree

    def walk(self) -> Iterator["Node"]:
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            stack += reversed(node.children)


def forest(records: Iterable[DelegationRecord]) -> list[Node]:
    """The roots, in start order. A record whose parent is not among them is one."""
    nodes: dict[str | None, Node] = {}
    roots: list[Node] = []
    for record in sorted(records, key=lambda record: record.started_at):
        parent = nodes.get(record.parent_id)
        node = nodes[record.delegation_id] = Node(record, parent.depth + 1 if parent else 0)
        (parent.children if parent else roots).append(node)
    for node in reversed(nodes.values()):
        below = [child.total for child in node.children]
        node.total = total([node.record.usage, *below]) if below else node.record.usage
    return roots


def walk(roots: Iterable[Node]) -> list[Node]:
    return [node for root in roots for node in root.walk()]


def records_under(roots: Iterable[Node]) -> list[DelegationRecord]:
    return [node.record for node in walk(roots)]
