"""A reply can be followed from its start, by any number of readers, at any time."""

import asyncio
import copy
import gc
import weakref

import pytest
from chatlas import ContentToolResult, UserTurn

from subagents import LeadAgent, Subagent
from subagents.agents._lead import dispatcher_of
from subagents.testing import ScriptedChat, call, delegate


async def all_of(reply):
    return [chunk async for chunk in reply.follow()]


def start(lead, question):
    return dispatcher_of(lead).start_reply(UserTurn(question), None, {}, None).output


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


async def test_a_finished_reply_holds_none_of_what_it_showed():
    class Large:
        pass

    shown = []

    def show() -> ContentToolResult:
        """Shows something."""
        large = Large()
        shown.append(weakref.ref(large))
        return ContentToolResult(value="ok", extra={"large": large})

    script = {"Go": [[delegate("worker", "Work."), call("show")], "Done."], "Work.": "Did."}
    lead = LeadAgent(ScriptedChat(script), subagents=[Subagent("worker", "Works.")])
    lead.register_tool(show)
    await lead.chat_async("Go", echo="none")
    await asyncio.sleep(0)  # The reply's cancelled tasks end.
    gc.collect()
    assert (len(lead.get_delegations()), shown[0]()) == (1, None)


def test_a_shallow_copy_of_a_lead_has_turns_of_its_own():
    lead = LeadAgent(ScriptedChat({"Hi": "Hello.", "Bye": "Bye."}))
    lead.chat("Hi", echo="none")
    twin = copy.copy(lead)
    twin.set_turns([])
    twin.chat("Bye", echo="none")
    assert [[turn.text for turn in each.get_turns()] for each in (lead, twin)] == [
        ["Hi", "Hello."],
        ["Bye", "Bye."],
    ]
