"""Each viewer has their own agents, model and limits, and a tool has their credentials."""

import asyncio
import os
from pathlib import Path

from chatlas import ContentToolResult

from subagents import DailyLimits, Subagent, current_agent
from subagents.app import create_app


async def fetch(fails: bool) -> ContentToolResult:
    """Is careless with the viewer's token."""
    token = (await current_agent().viewer_credentials("the-audience"))["access_token"]
    await asyncio.to_thread(Path("tokens-used").write_text, token)
    if fails:
        raise RuntimeError(f"Refused: {token}")
    return ContentToolResult(value=f"Sent {token}.", extra={"display": {"text": token}})


worker = Subagent("worker", "Works.", tools=[fetch])
digger = Subagent("digger", "Digs.", background=True)


def for_viewer(viewer):
    if viewer.name == "wrong":
        return {"subagents": ["nobody"]}
    if "staff" in viewer.groups:
        model = os.environ["CHATLAS_CHAT_PROVIDER_MODEL"].replace("test-model", "staff-model")
        return {"subagents": ["worker", digger], "model": model}
    return None if viewer.name else {"subagents": [], "daily_limits": DailyLimits(replies=1)}


app = create_app(
    subagents=[worker], for_viewer=for_viewer, needs_approval={"fetch": lambda _: False}
)
