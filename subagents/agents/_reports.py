"""Work that the lead does not wait for: how it starts, and how its outcome reaches the lead.

The lead's turns are the only note of what has been reported. So each branch that asked gets a
report once, whichever process or tab makes its next request.
"""

from collections.abc import Sequence
from contextlib import suppress

from chatlas import ContentToolRequest, ContentToolResult, Turn
from chatlas.types import Content

from ..records import Outcome
from ..runtime import (
    Agent,
    Delegation,
    Job,
    Tree,
    current_call,
    delegation_id_of,
    failed_calls,
    mark,
    read_mark,
    whole_at_work,
)
from ._handoff_turns import REPORTED, report_turns
from ._tree import LeadTree, Order, tree_of

BACKGROUND = "background"  # marks the call that started it
MAX_IN_BACKGROUND = 20  # for one owner; with no store for jobs, in one conversation

TOO_MUCH_IN_BACKGROUND = (
    f"{MAX_IN_BACKGROUND} jobs are in the background already. One has to end, or be stopped."
)

_NOT_HERE = Outcome(
    status="interrupted",
    error="This conversation has no record of it, so its outcome is unknown. It may have run.",
)
_STARTED = """\
Status: started
{agent} works on this in the background. The user will see its outcome, and you will get it with a \
later message. Do not wait for it, or start it again."""


async def started_in_background(
    agent: Agent, task: str, attachments: Sequence[Content]
) -> ContentToolResult:
    reply, request = current_call.get()
    delegation_id = delegation_id_of(request)
    assert delegation_id
    reply.budget.for_child(None)  # It is one of the reply's delegations, with a budget of its own.
    mark(request, **{BACKGROUND: "true"})
    state = list(tree_of(reply).state.changes().values())
    order = Order(agent, task, attachments, delegation_id, reply.tree.anchor, state)
    await tree_of(reply).send_to_background(order, reply.tree.conversation_id)
    return ContentToolResult(value=_STARTED.format(agent=agent.name))


async def new_reports(turns: Sequence[Turn], tree: LeadTree) -> list[Turn]:
    """The turns to add, for the work that these started and that has ended since."""
    calls = [c for turn in turns for c in turn.contents if isinstance(c, ContentToolRequest)]
    reported = {read_mark(call, REPORTED) for call in calls}
    refused = set(failed_calls(turns))
    reports = []
    for call in calls:
        delegation_id = delegation_id_of(call)
        if not (delegation_id and read_mark(call, BACKGROUND)) or delegation_id in reported:
            continue
        record = tree.record_of(delegation_id)
        if record and record.outcome.settled:
            outcome = await _with_whole_answer(record.outcome, tree)
            reports += report_turns(delegation_id, record.agent, record.task, outcome)
        elif record is None and delegation_id not in refused:
            asked = call.arguments if isinstance(call.arguments, dict) else {}
            agent, task = str(asked.get("agent")), str(asked.get("task"))
            reports += report_turns(delegation_id, agent, task, _NOT_HERE)
    return reports


async def _with_whole_answer(outcome: Outcome, tree: Tree) -> Outcome:
    """A report is no tool's result, so it cannot carry a reference for the model to open."""
    if outcome.reference is None:
        return outcome
    whole = None
    with suppress(Exception):
        whole = await whole_at_work(tree, outcome.reference.sha256)
    answer = whole or f"{outcome.answer} [… the rest is not available]"
    return outcome.model_copy(update={"answer": answer, "reference": None})


def start_order(order: Order, root: Job, kind: type[Delegation]) -> Delegation:
    delegation = kind(
        order.agent,
        order.task,
        root,
        attachments=order.attachments,
        delegation_id=order.delegation_id,
        background=True,
    )
    delegation.keep_time(root.budget)
    return delegation
