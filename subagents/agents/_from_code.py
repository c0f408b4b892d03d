"""A delegation that a tool or a code agent starts. It is a child of that agent."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from ..records import DelegationRecord
from ..runtime import (
    Agent,
    Delegation,
    Job,
    current_call,
    is_agent,
    mark_anchor,
    traits_of,
    whole_at_work,
)
from ._roster import Roster, agents_of
from ._tree import tree_of

Result = TypeVar("Result")


async def delegate_from_code(
    parent: Job, agent: str | Agent, task: str, **options: Any
) -> DelegationRecord:
    """Raises `LimitReached` if the parent's budget allows no more delegations."""
    return await on_loop_of(parent, _run_child(parent, agent, task, options))


async def on_loop_of(job: Job, work: Coroutine[Any, Any, Result]) -> Result:
    """A sync tool may have started a loop of its own, with `asyncio.run`."""
    if job.loop is None or job.loop is asyncio.get_running_loop():
        return await work
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, job.loop))


async def _run_child(
    parent: Job, agent: str | Agent, task: str, options: dict[str, Any]
) -> DelegationRecord:
    if parent.ended:
        raise RuntimeError(f"{parent.name} has ended, so it can start nothing.")
    if is_agent(agent):
        chosen = Roster([agent]).check(agent.name, task)
    elif isinstance(parent, Delegation):
        chosen = Roster(agents_of(traits_of(parent.agent), parent)).check(agent, task)
    else:
        chosen = Roster(tree_of(parent).agents).check(agent, task)
    tie_to_the_branch(parent)
    # Not taken back here, where it could keep a sibling from starting. A model's next request does.
    parent.budget.give_up_slot()
    record = await Delegation(chosen, task, parent, **options).wait()
    return await _with_whole_answer(record, parent)


def tie_to_the_branch(job: Job) -> None:
    """What a tool of the lead's own leaves behind belongs to the reply that called it."""
    call = current_call.get(None)
    if call and call.job is job and job.id is None:
        mark_anchor(call.request, job.tree.anchor)


def block_for(parent: Job, work: Coroutine[Any, Any, Result]) -> Result:
    """From the thread of a sync tool."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        assert parent.loop
        return asyncio.run_coroutine_threadsafe(work, parent.loop).result()
    work.close()
    raise RuntimeError("A blocking call would wait for itself here. Await the async form.")


async def _with_whole_answer(record: DelegationRecord, parent: Job) -> DelegationRecord:
    """Code passes an answer on, and would not notice a preview."""
    reference = record.outcome.reference
    whole = await whole_at_work(parent.tree, reference.sha256) if reference else None
    if whole is None:
        return record
    outcome = record.outcome.model_copy(update={"answer": whole, "reference": None})
    return record.model_copy(update={"outcome": outcome})
