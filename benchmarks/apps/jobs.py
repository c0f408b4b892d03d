"""The app with a background agent whose every step leaves a line in a file."""

import asyncio
import os
import random
from pathlib import Path

from subagents import Subagent
from subagents.app import create_app
from subagents.storage import _leases

if os.environ.get("SHORT_LEASES"):  # for the short form, which times nothing
    _leases.LEASE_SECONDS, _leases.RENEW_SECONDS = 4.0, 0.5


def note(name):
    with Path("effects").open("a") as effects:
        effects.write(f"{name} {os.getpid()}\n")


async def step(name: str) -> str:
    """Has its effect somewhere in the middle."""
    await asyncio.sleep(random.uniform(0, 0.1))
    note(name)
    await asyncio.sleep(random.uniform(0, 0.1))
    return f"took {name}"


clerk = Subagent("clerk", "Helps.", tools=[step])
digger = Subagent("digger", "Digs.", tools=[step], subagents=[clerk], background=True)
app = create_app(subagents=[digger])
