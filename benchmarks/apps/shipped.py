"""The app as it ships, with the benchmark's agent. /leads counts the visitors in its memory."""

import gc

from starlette.responses import JSONResponse

from subagents import LeadAgent, Subagent
from subagents.app import create_app


async def look_up(key: str) -> str:
    """Looks a key up."""
    return f"value of {key}"


shipped = create_app(subagents=[Subagent("worker", "Looks keys up.", tools=[look_up])])


async def app(scope, receive, send):
    if scope.get("path") != "/leads":
        return await shipped(scope, receive, send)
    leads = sum(type(thing) is LeadAgent for thing in gc.get_objects())
    await JSONResponse(leads)(scope, receive, send)
