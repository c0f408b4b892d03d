"""The app with an agent that works in the background."""

import os
from pathlib import Path

from subagents import Subagent, current_agent
from subagents.app import create_app


def step(name: str) -> str:
    """Has an effect, which is a line in a file."""
    with Path("effects").open("a") as effects:
        effects.write(f"{name} {os.getpid()}\n")
    return f"took {name}"


def pay(to: str) -> str:
    """Needs a person."""
    return step(f"paid-{to}")


def count() -> int:
    """Counts its calls in the conversation."""
    state = current_agent().state
    state["count"] = state.get("count", 0) + 1
    return state["count"] * 111


counter = Subagent("counter", "Counts.", tools=[count])
asker = Subagent("asker", "Asks.", tools=[count], asks_user=True, background=True)
clerk = Subagent("clerk", "Pays.", tools=[step, pay])
digger = Subagent("digger", "Digs.", tools=[step, pay], subagents=[clerk], background=True)
app = create_app(subagents=[digger, clerk, counter, asker], needs_approval=["pay"])
