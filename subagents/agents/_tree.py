"""What the jobs below a lead share, beyond what the runtime itself needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from chatlas import Turn

from ..runtime import Agent, Job, Tree
from ._handoff import Stack
from ._handoff_turns import without_handoffs
from ._memory import Memory
from ._subtasks import Subtasks


@dataclass(kw_only=True, repr=False)
class LeadTree(Tree):
    lead: Callable[[], Job]  # as it stands now: its reply, if one is under way
    agents: Sequence[Agent]  # the lead's
    stack: Stack
    memory: Memory | None
    subtask_defaults: Subtasks

    def for_model(self, turns: list[Turn]) -> list[Turn]:
        return without_handoffs(turns)


def tree_of(job: Job) -> LeadTree:
    assert isinstance(job.tree, LeadTree)  # All work starts from a lead.
    return job.tree
