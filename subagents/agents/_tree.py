"""What the jobs below a lead share, beyond what the runtime itself needs."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from chatlas import Turn
from chatlas.types import Content

from ..records import DelegationRecord
from ..runtime import Agent, Change, Job, StateOnBranch, Tree
from ._connect import ConnectViewer
from ._handoff import Stack
from ._handoff_turns import without_handoffs
from ._memory import Memory
from ._subtasks import Subtasks


class Order(NamedTuple):
    """Work for the background."""

    agent: Agent
    task: str
    attachments: Sequence[Content]
    delegation_id: str
    anchor: str | None
    state: Sequence[Change] = ()  # as it stood


@dataclass(kw_only=True, repr=False)
class LeadTree(Tree):
    lead: Callable[[], Job]  # as it stands now: its reply, if one is under way
    agents: Sequence[Agent]  # the lead's
    stack: Stack
    state: StateOnBranch
    on_state_write: Callable[[], None]  # from any thread
    memory: Memory | None
    remembers_unasked: bool
    viewer: ConnectViewer | None
    names_causes: bool  # False in an app that hides errors from its users
    subtask_defaults: Subtasks
    record_of: Callable[[str], DelegationRecord | None]  # live or saved
    send_to_background: Callable[[Order, str | None], Awaitable[None]]  # with a conversation's id

    def for_model(self, turns: list[Turn]) -> list[Turn]:
        return without_handoffs(turns)


def tree_of(job: Job) -> LeadTree:
    assert isinstance(job.tree, LeadTree)  # All work starts from a lead.
    return job.tree
