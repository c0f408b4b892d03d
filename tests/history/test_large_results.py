import json
import re
import sqlite3
from contextlib import closing

import pytest

from subagents import (
    DelegationDisclosure,
    DisclosureError,
    LeadAgent,
    Subagent,
    subagent_chat_history,
)
from subagents.history._history import tab_of
from subagents.history._tab_keeping import TabKeeping
from subagents.records._models import without_transcript
from subagents.records._text import map_text
from subagents.teams import Team

from ..conversations.test_saving import WHERE, Tab
from ..support.model_server import Call, delegate, echo
from ..support.records import OPEN

LONG = "filler " * 5_000 + "password=hunter2! the-name the-end"
MASKED = LONG.replace("hunter2!", "[masked]")


def fetch() -> str:
    """Fetches a long text."""
    return LONG


def hide_name(record, requester):
    return map_text(record, lambda text: text.replace("the-name", "X"))


def read_on(offset):
    def step(results):
        reference = re.search(r"reference=(\w+)", results[0])[1]
        return Call("read_result", {"reference": reference, "offset": offset})

    return step


async def keep_in(store, saved):
    """As `subagent_chat` has it, with no page."""
    tab = tab_of(saved)
    tab.attach((await Tab(store, tab.work).say("Go")).conversation)
    tab.dispatcher.results = TabKeeping(tab, tab.conversation)


@pytest.fixture
def start(client, store):
    async def make():
        worker = Subagent("worker", "Works.", tools=[fetch])
        lead = LeadAgent(client, subagents=[worker], delegation_disclosure=OPEN)
        lead.conversation_id = "c1"
        saved = subagent_chat_history(lead=lead, requester=lambda: "a")
        await keep_in(store, saved)
        return lead, saved

    return make


async def test_an_agent_gets_a_preview_and_reads_on(start, model):
    model.script["Fetch."] = [Call("fetch", {}), read_on(34_000), read_on(10**6), "Done."]
    lead, saved = await start()
    record = await lead.delegate("worker", "Fetch.")
    fetched, page, past_the_end = record.transcript[1:4]
    assert (fetched.result, fetched.reference.characters) == (LONG[:4_000], len(MASKED))
    assert page.result == MASKED[34_000:] + "\n\n[That is the end.]"
    assert "offset must be" in past_the_end.error
    assert model.requests[0]["tools"] == model.requests[-1]["tools"]
    assert await saved.open_result(record.delegation_id, fetched.reference) == MASKED


async def test_the_lead_can_read_a_long_answer_but_no_tool_result(start, model):
    model.script = {
        "Go": [delegate("worker", "Fetch."), read_on(34_000), lambda results: results[1]],
        "Fetch.": [Call("fetch", {}), "answer " * 5_000 + "last-word"],
    }
    lead, saved = await start()
    reply = await lead.chat_async("Go", echo="none")
    assert "last-word" in reply.content
    assert len(saved.on_save({})["subagents"]) < 15_000

    (record,) = saved.restored()
    guess = {"reference": record.transcript[1].reference.sha256, "offset": 0}
    model.script["Peek"] = [Call("read_result", guess), echo]
    assert "not given that reference" in (await lead.chat_async("Peek", echo="none")).content


async def test_a_large_result_opens_only_through_the_policy(start, model, store):
    model.script["Fetch."] = [Call("fetch", {}), "Done."]
    lead, saved = await start()
    record = await lead.delegate("worker", "Fetch.")
    saved.on_save({})

    def open_under(*policy):
        lead.delegation_disclosure = DelegationDisclosure(*policy)
        return saved.open_result(record.delegation_id, record.transcript[1].reference)

    with pytest.raises(DisclosureError):
        await open_under(lambda requester, scope: False)
    with pytest.raises(DisclosureError):
        await open_under(OPEN.authorize, lambda r, _: r.model_copy(update={"transcript": ()}))

    assert (await open_under(OPEN.authorize, hide_name)).endswith("X the-end")
    await store.delete(WHERE, "c1")
    assert await open_under(OPEN.authorize) is None


async def test_a_result_that_cannot_be_stored_stays_in_the_record(start, model, store):
    model.script["Fetch."] = [Call("fetch", {}), "Done."]
    lead, _ = await start()
    await store.delete(WHERE, "c1")
    step = (await lead.delegate("worker", "Fetch.")).transcript[1]
    assert (step.result, step.reference) == (LONG, None)


@pytest.mark.parametrize(
    ("policy", "stored"),
    [
        (DelegationDisclosure(), False),
        (
            DelegationDisclosure(OPEN.authorize, lambda r, _: without_transcript(r, "redacted")),
            False,
        ),
        (DelegationDisclosure(OPEN.authorize, hide_name), True),
    ],
)
async def test_only_what_the_save_policy_keeps_is_stored(start, model, tmp_path, policy, stored):
    model.script["Fetch."] = [Call("fetch", {}), "Done."]
    lead, _ = await start()
    lead.delegation_disclosure = policy
    await lead.delegate("worker", "Fetch.")
    with closing(sqlite3.connect(tmp_path / "store.db")) as db:
        rows = db.execute("SELECT data FROM subagents_results").fetchall()
    assert rows == ([(MASKED.replace("the-name", "X").encode(),)] if stored else [])


async def test_a_deepagents_supervisor_can_read_on_too(model, client, store):
    team = Team("t", "T.", agents=[Subagent("a", "A.")], mode="deep", tools=[fetch])
    lead = LeadAgent(client, subagents=[team], delegation_disclosure=OPEN)
    lead.conversation_id = "c1"
    saved = subagent_chat_history(lead=lead, requester=lambda: "a")
    await keep_in(store, saved)
    model.script["Read."] = [Call("fetch", {}), read_on(35_000), lambda results: results[-1]]
    assert "the-end" in (await lead.delegate("t", "Read.")).outcome.answer


async def test_a_model_at_work_reads_what_is_only_likely_a_secret(start, model):
    key = "sk-" + "Zx81Qw72Er63" * 3
    answer = f'password = "at-the-start-1" {key} {LONG}'
    model.script = {
        "Go": [delegate("worker", "Fetch."), read_on(34_000), "Done."],
        "Fetch.": [Call("fetch", {}), read_on(34_000), answer],
    }
    lead, saved = await start()
    await lead.chat_async("Go", echo="none")
    assert "password=hunter2!" in json.dumps(model.asked("Fetch.")[-1])
    given = json.dumps(model.asked("Go")[-1])
    assert ("at-the-start-1" in given, "hunter2!" in given, key in given) == (True, True, False)
    stored = saved.on_save({})["subagents"] + repr([t.model_dump() for t in lead.get_turns()])
    assert not any(secret in stored for secret in ("at-the-start-1", "hunter2!", key))


async def test_what_the_save_policy_takes_out_is_not_read_by_a_model(start, model):
    model.script["Fetch."] = [Call("fetch", {}), read_on(34_000), "Done."]
    lead, _ = await start()
    lead.delegation_disclosure = DelegationDisclosure(OPEN.authorize, hide_name)
    await lead.delegate("worker", "Fetch.")
    assert "hunter2! X the-end" in json.dumps(model.requests[-1])
