"""What the keyword router needs to know about a specialist."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Route:
    agent: str
    tool: str
    example: str
    # The tasks that a user's message holds for the agent, each with its place in the message.
    find_tasks: Callable[[str], list[tuple[int, str]]]
    # The tool's arguments for one task.
    arguments: Callable[[str], dict[str, Any]]
