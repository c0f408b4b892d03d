"""A reply can be followed from its start, by any number of readers, at any time."""

import asyncio

import pytest
from chatlas import UserTurn

from subagents import LeadAgent
from subagents.agents._lead import dispatcher_of
from subagents.testing import ScriptedChat, call


async def all_of(reply):
    return [chunk async for chunk in reply.follow()]


def start(lead, question):
    return dispatcher_of(lead).start_reply(UserTurn(question), None, {}, None)


async def test_early_late_and_leaving_readers_do_not_affect_each_other():
    reached, may_go_on = asyncio.Event(), asyncio.Event()

    async def wait() -> str:
        """Waits."""
        reached.set()
        await may_go_on.wait()
        return "ok"

    lead = LeadAgent(ScriptedChat({"Go": [["Before.", call("wait")], "After."]}))
    lead.register_tool(wait)
    reply = start(lead, "Go")
    early, leaving = asyncio.create_task(all_of(reply)), asyncio.create_task(all_of(reply))
    await reached.wait()
    leaving.cancel()
    midway = asyncio.create_task(all_of(reply))
    may_go_on.set()
    chunks = await early
    assert "".join(chunk for chunk in chunks if isinstance(chunk, str)) == "Before.After."
    assert chunks == await midway == await all_of(reply)


async def test_each_reader_learns_of_a_failure():
    reply = start(LeadAgent(ScriptedChat({})), "Not in the script")
    for _ in range(2):
        with pytest.raises(Exception, match="Not in the script"):
            await all_of(reply)
