"""Runs steps as their inputs become ready. A plain team and a manager's plan both come to this."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from .._errors import LimitReached
from ..records import DelegationRecord
from ..runtime import Agent
from ._graph import Node
from ._run import Run, with_results
from ._structured import failure_of


@dataclass(frozen=True)
class Part:
    name: str
    agent: Agent
    after: Sequence[str] = ()
    instructions: str = ""
    skip: bool = False  # Unlike a failure, this holds nothing up.


@dataclass
class Pass:
    """One time through the steps."""

    results: dict[str, str] = field(default_factory=dict)  # of those that nothing else used
    last: list[Node] = field(default_factory=list)


def in_order(after: Mapping[str, Iterable[str]]) -> list[str]:
    """As given, as far as the waits allow. Raises a ValueError that names a cycle."""
    try:
        TopologicalSorter(after).prepare()
    except CycleError as error:
        raise ValueError(f"These wait for each other: {' → '.join(error.args[1])}.") from None
    order: list[str] = []
    while len(order) < len(after):
        order.append(next(n for n in after if n not in order and {*after[n]} <= {*order}))
    return order


async def run_steps(
    run: Run,
    steps: Sequence[Part],
    task: str,
    *,
    one_at_a_time: bool,
    follows: Sequence[Node] = (),
    round: int | None = None,
) -> Pass:
    """If any fails, the rest finish, and then this raises."""
    named = {step.name: step for step in steps}
    nodes: dict[str, Node] = {}
    inputs: dict[str, list[str]] = {}  # A skipped step passes its own inputs on.
    for name in in_order({step.name: step.after for step in steps}):
        step = named[name]
        nodes[name] = run.node(step.agent.name, [nodes[n] for n in step.after] or follows, round)
        through = (inputs[n] if named[n].skip else [n] for n in step.after)
        inputs[name] = list(dict.fromkeys(n for names in through for n in names))
        nodes[name].skipped = step.skip
    answers: dict[str, str] = {}
    failed: list[DelegationRecord] = []
    refusals: list[LimitReached] = []
    running: dict[str, asyncio.Task[None]] = {}

    async def take(step: Part) -> None:
        for name in inputs[step.name]:
            await running[name]
        if not {*inputs[step.name]} <= answers.keys():
            nodes[step.name].skipped = True
            return run.team.tree.changed(run.team)
        own = f"{task}\n\n## Your part\n\n{step.instructions}" if step.instructions else task
        given = with_results(own, {name: answers[name] for name in inputs[step.name]})
        try:
            record = await run.start(nodes[step.name], step.agent, given)
        except LimitReached as limit:
            return refusals.append(limit)
        if record.outcome.status == "completed":
            answers[step.name] = await run.children.answer_of(record)
        else:
            failed.append(record)

    try:
        for name in (name for name in nodes if not named[name].skip):
            running[name] = asyncio.create_task(take(named[name]))
            if one_at_a_time:
                await running[name]
        await asyncio.gather(*running.values())
    finally:
        for unfinished in running.values():
            unfinished.cancel()

    used = {earlier for name in answers for earlier in inputs[name]}
    results = {name: answers[name] for name in nodes if name in answers and name not in used}
    if failed or refusals:
        skipped = [name for name in running if nodes[name].skipped]
        more = [*map(str, refusals[:1]), f"Skipped: {', '.join(skipped)}." if skipped else ""]
        raise failure_of(*failed, more=" ".join(filter(None, more)))
    return Pass(results, [nodes[name] for name in results])
