from typing import Literal

from subagents import Limits, Subagent
from subagents.app import create_app


# The shelf makes every call long enough for a test to cut it short.
def look_up(
    key: str, shelf: Literal["the second shelf from the top, by the old north door"]
) -> str:
    """Looks a key up."""
    return "Not found. Try again."


worker = Subagent("worker", "Looks keys up.", tools=[look_up], limits=Limits(max_requests=3))
app = create_app(subagents=[worker], limits=Limits(max_requests=6), subtasks=False, remembers=False)
