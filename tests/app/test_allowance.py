"""Each owner's daily limits."""

import asyncio

import pytest

from subagents import LeadAgent, Subagent
from subagents.agents._lead import dispatcher_of
from subagents.app._settings import Settings
from subagents.conversations import DailyAllowance, _allowance
from subagents.history import subagent_chat_history, tab_of
from subagents.history._titles import model_title
from subagents.storage import StoreError

from ..support.model_server import Call, Status, delegate, echo
from ..support.stores import query
from ..support.waiting import eventually


def step() -> str:
    """Takes a step."""
    return "taken"


@pytest.fixture
def ask(model, client, store):
    model.script["Hi"] = "Hello."

    async def in_a_new_tab(text, owner="me", **limits):
        worker = Subagent("worker", "Works.", tools=[step])
        lead = LeadAgent(client, subagents=[worker])
        lead.model = "gpt-4.1"  # It has a price.
        daily = Settings(**limits).daily_limits
        dispatcher_of(lead).allowance = daily and DailyAllowance(store, lambda: owner, daily)
        answer = await (await lead.chat_async(text, echo="none")).get_content()
        if dispatcher_of(lead).allowance:
            await asyncio.gather(*dispatcher_of(lead).allowance._tasks)
        in_a_new_tab.lead = lead
        return answer

    return in_a_new_tab


async def test_with_no_limit_nothing_is_counted(ask, store_url):
    assert await ask("Hi") == "Hello."
    assert query(store_url, "SELECT * FROM subagents_spending") == []


async def test_replies_are_limited_for_each_owner_and_day(ask, model, monkeypatch):
    monkeypatch.setattr(_allowance, "today", lambda: "2026-01-01")
    answers = await asyncio.gather(*(ask("Hi", daily_replies=3) for _ in range(8)))
    assert (answers.count("Hello."), len(model.requests)) == (3, 3)
    assert sum("your daily limit of 3 replies" in answer for answer in answers) == 5
    assert await ask("Hi", owner="you", daily_replies=3) == "Hello."
    monkeypatch.setattr(_allowance, "today", lambda: "2026-01-02")
    assert await ask("Hi", daily_replies=3) == "Hello."


@pytest.mark.parametrize("limit", [{"daily_tokens": 50}, {"daily_cost": 0.0002}])
async def test_spend_stops_subagents_in_mid_reply(ask, model, store_url, monkeypatch, limit):
    monkeypatch.setattr(_allowance, "today", lambda: "2026-01-01")
    model.script |= {"Go": [delegate("worker", "Loop."), echo], "Loop.": [Call("step", {})] * 20}
    assert "daily limit" in await ask("Go", **limit)
    assert len(model.requests) == 4  # three of 20 tokens, and the lead's closing answer
    assert query(store_url, "SELECT replies, tokens FROM subagents_spending") == [(1, 80)]
    assert "daily limit" in await ask("Hi", **limit)
    assert len(model.requests) == 4


async def test_a_store_that_cannot_count_lifts_no_limit(ask, model, store_url):
    query(store_url, "DROP TABLE subagents_spending")
    with pytest.raises(StoreError):
        await ask("Hi", daily_replies=3)
    assert model.requests == []


async def test_a_stopped_request_counts_by_estimate(ask, model, store_url):
    gate = model.gate()
    model.script["x" * 400] = [[gate]]
    asking = asyncio.create_task(ask("x" * 400, daily_tokens=50))
    await eventually(gate.reached.is_set)
    asking.cancel()
    await eventually(lambda: query(store_url, "SELECT tokens FROM subagents_spending") == [(100,)])
    assert "daily limit" in await ask("Hi", daily_tokens=50)


async def test_a_title_is_not_asked_for_past_a_limit_and_its_fault_logs_no_text(ask, model, caplog):
    model.script["*"] = [Status(400, "You said the-secret.")]
    await ask("Hi", daily_replies=1)
    tab = tab_of(subagent_chat_history(lead=ask.lead, requester=lambda: None))
    assert await model_title(tab) is None
    assert ("HTTP 400" in caplog.text, "the-secret" in caplog.text) == (True, False)
    await ask("Hi", daily_replies=1)
    tab = tab_of(subagent_chat_history(lead=ask.lead, requester=lambda: None))
    assert (await model_title(tab), len(model.requests)) == (None, 2)
