"""Runs agents from a script, with no lead of its own to set up."""

import asyncio
import functools
import time
from collections.abc import Iterable, Mapping
from typing import Any

from chatlas import Tool

from .._threads import in_thread
from ..agents import LeadAgent, Memory, Roster, dispatcher_of, setups_of
from ..models import AnyChat
from ..records import DelegationRecord
from ..runtime import Agent, Delegation, Limits, is_agent, traits_of, wait_for
from ..tools import json_text, warm
from ._router import ROUTES, keyword_chat

Task = str | Mapping[str, Any]

MAX_TASKS = 10_000
WIND_DOWN_SECONDS = 2


def run_agent(agent: Agent, task: Task, **options: Any) -> DelegationRecord:
    """Run one agent and return its record.

    Args:
        agent: Any agent.
        task: What it is to do. A mapping is a code agent's arguments.
        options: `timeout`, `model` and `memory`, as for `run_agents_async`.

    Example:
        >>> run_agent(weather, "Paris").outcome.answer
    """
    return run_agents([(agent, task)], **options)[0]


def run_agents(tasks: Iterable[tuple[Agent, Task]], **options: Any) -> list[DelegationRecord]:
    """`run_agents_async` for a script with no event loop.

    Args:
        tasks, options: As for `run_agents_async`.

    Example:
        >>> paris, rome = run_agents([(weather, "Paris"), (weather, "Rome")], timeout=20)
    """
    return wait_for(run_agents_async(tasks, **options))


async def run_agents_async(
    tasks: Iterable[tuple[Agent, Task]],
    *,
    timeout: float = 10,  # noqa: ASYNC109
    model: AnyChat | None = None,
    memory: Memory | None = None,
) -> list[DelegationRecord]:
    """Run agents in parallel, and return their records in the order given.

    A failure is an outcome, not an exception.

    Args:
        tasks: Pairs of an agent and its task. A mapping is a code agent's arguments.
        timeout: One deadline for all, in seconds. What has not ended by then is `timed_out`.
        model: For agents that need one. Code agents and the built-in specialists do not.
        memory: As for `LeadAgent`.

    Example:
        >>> paris, rome = await run_agents_async([(weather, "Paris"), (weather, "Rome")])
    """
    pairs = [_checked(pair, model) for pair in tasks]
    if len(pairs) > MAX_TASKS:
        raise ValueError(f"A batch may have at most {MAX_TASKS:,} tasks.")
    # Each task has the usual limits, and they share only the clock and the places to work in.
    each = Limits()
    shared = dict.fromkeys(Limits.model_fields) | {"max_concurrency": each.max_concurrency}
    limits = Limits.model_validate(shared | {"timeout": timeout})
    lead = LeadAgent(model or keyword_chat(), limits=limits, memory=memory)
    root = dispatcher_of(lead).new_root()

    # Before the clock starts, since a first import can take seconds.
    setups = setups_of(agent for agent, _ in pairs)
    functions = {tool.func for setup in setups for tool in setup.tools if isinstance(tool, Tool)}
    await asyncio.gather(*(in_thread(functools.partial(warm, f)) for f in functions))

    deadline = time.monotonic() + timeout
    running = [Delegation(agent, task, root, defaults=each) for agent, task in pairs]
    for delegation in running:
        delegation.keep_time(root.budget)
    records = await asyncio.gather(*(delegation.wait() for delegation in running))
    await lead.finish(max(deadline - time.monotonic(), 0))
    workers = [delegation.worker for delegation in running if delegation.worker]
    if workers:
        await asyncio.wait(workers, timeout=WIND_DOWN_SECONDS)  # So that no process is left.
    return records


def _checked(pair: object, model: AnyChat | None) -> tuple[Agent, str]:
    if not isinstance(pair, tuple | list) or len(pair) != 2 or not is_agent(pair[0]):
        raise TypeError(f"Each task is (agent, task), and a function needs CodeAgent(): {pair!r}.")
    agent, task = pair[0], json_text(dict(pair[1])) if isinstance(pair[1], Mapping) else pair[1]
    Roster([agent]).check(agent.name, task)
    if not model and _needs_model(agent):
        raise ValueError(f"{agent.name} needs a model. Pass a chatlas chat as model=.")
    return agent, task


def _needs_model(agent: Agent) -> bool:
    traits = traits_of(agent)
    if traits.chat or any(agent is route.agent for route in ROUTES):
        return False
    return traits.uses_model or traits.has_model_parts or any(map(_needs_model, traits.agents))
