"""Durable jobs, on the real engine. test_load.py kills and freezes their processes."""

import asyncio
import gc
import json

import pytest
from chatlas import UserTurn
from chatlas.types import ContentImageInline, ContentPDF
from shinychat.types import ConversationPartition

from subagents import CodeAgent, DelegationDisclosure, LeadAgent, Limits, Subagent, mask_secrets
from subagents.agents._lead import dispatcher_of
from subagents.conversations import _job_runner, _stretch
from subagents.conversations._access import Access
from subagents.conversations._conversation import Saving
from subagents.conversations._job_runner import Host, job_runner_of
from subagents.conversations._place import Place
from subagents.conversations._registry import registry
from subagents.conversations._stretch import Stretch
from subagents.history._snapshot import first_record, with_unsaved_turns
from subagents.records import Thinking, ToolCall
from subagents.runtime._threads import wait_for
from subagents.storage import _engine, _jobs, open_store
from subagents.teams import Team

from ..support.model_server import Call, Thought, delegate, echo
from ..support.records import OPEN
from ..support.stores import query
from ..support.waiting import eventually

WHERE = ConversationPartition("chat", "me")
SCOPE = {"chat_conversation_id": "c1"}
KEY = "sk-" + "Zx81Qw72Er63" * 3


class Process:
    """One life of an app, with one tab."""

    def __init__(self, url, client, effects, policy=None, own=None, max_bytes=10**6, **options):
        async def step(name: str) -> str:
            """Has an effect."""
            effects.append(name)
            if name == "forever":
                await asyncio.Event().wait()
            return f"took {name}"

        async def pay(to: str, amount: int) -> str:
            """Needs a person."""
            return await step(f"{to}-{amount}")

        async def script(task: str) -> str:
            """Is plain code."""
            return await step(task)

        below = [Subagent("clerk", "Pays.", tools=[step, pay]), CodeAgent(script)]
        below.append(Team("crew", "Works together.", agents=below[:1]))
        digger = Subagent(
            "digger", "Digs.", tools=[step, pay], subagents=below, background=True, **(own or {})
        )
        self.lead = LeadAgent(client, subagents=[digger], needs_approval=["pay"], **options)
        self.lead.conversation_id = "c1"
        self.store = open_store(url)
        policy = policy or DelegationDisclosure(OPEN.authorize, mask_secrets)
        self.access = Access(policy, "me", SCOPE, saved=True, live=True)
        dispatcher, saving = dispatcher_of(self.lead), Saving(self.access, max_bytes)
        self.conversation = registry.share(
            Place(self.store, WHERE), "c1", dispatcher.work, with_unsaved_turns
        )
        self.conversation.saving = saving
        self.runner, self.host = job_runner_of(self.store), Host(dispatcher, lambda _: saving)
        dispatcher.start_job = lambda order, _: self.runner.start(
            self.conversation, order, self.host
        )

    async def open(self, *, hosts=True):
        if not await self.conversation.load():
            self.conversation.record = first_record("c1", UserTurn("Go"))
        if hosts:
            self.runner.offer(WHERE, self.host)
        assert self.runner.launch()
        return self

    async def end(self):
        self.runner.shut_down()
        await self.conversation.saver.tried()
        await asyncio.to_thread(self.store.close)
        await eventually(lambda: not _engine._one_in_a_process.locked())

    async def until(self, condition):
        async with asyncio.timeout(40):
            while True:
                await self.conversation.jobs.look()
                if found := await condition():
                    return found
                await asyncio.sleep(0.05)

    async def asked(self, count=1):
        async def calls():
            found = self.conversation.jobs.calls(SCOPE)
            return found if len(found) == count else None

        return await self.until(calls)

    async def decide(self, url, tool, decision):
        """Once it has come to rest, so that it goes on from its records."""

        async def waiting():
            calls = self.conversation.jobs.calls(SCOPE)
            return states(url) == ["parked"] and [call for call in calls if call.tool == tool]

        (call,) = await self.until(waiting)
        decision(call)

        async def is_decided():
            return call.key not in [each.key for each in self.conversation.jobs.calls(SCOPE)]

        await self.until(is_decided)

    async def records(self):
        async def when_ended():
            reader = self.conversation.reader(self.access)
            return not self.conversation.jobs and (await reader.read_all(transcripts=True)).records

        return await self.until(when_ended)


@pytest.fixture
def effects():
    return []


@pytest.fixture
def start(store_url, model, effects, monkeypatch):
    monkeypatch.setattr(_jobs, "FIRST_CLAIM_SECONDS", 0.5)
    monkeypatch.setattr(_engine, "SWEEP_SECONDS", 0.2)
    monkeypatch.setattr(_stretch, "REST_AFTER_SECONDS", 0)
    model.script["Go"] = [delegate("digger", "Dig."), echo]
    lives = []

    async def next_life(*, hosts=True, api="openai-completions", name="test-model", **options):
        files = options.pop("files", ())
        if lives:
            await lives.pop().end()
        client = model.client(api, model=name)
        lives.append(await Process(store_url, client, effects, **options).open(hosts=hosts))
        if not model.asked("Go"):
            await lives[0].lead.chat_async("Go", *files, echo="none")
        return lives[0]

    yield next_life
    if lives:
        wait_for(lives.pop().end())


def states(url):
    return [state for (state,) in query(url, "SELECT state FROM subagents_jobs")]


@pytest.mark.parametrize("engine", ["sqlite", "postgres"])
async def test_an_approval_waits_with_nothing_in_memory_and_is_used_once(
    start, model, effects, store_url
):
    pay = Call("pay", {"to": "the-payee", "amount": 5})
    model.script |= {
        "Dig.": [[Call("step", {"name": "one"}), delegate("clerk", "Pay.")], echo],
        "Pay.": [[pay, pay, pay], echo],
    }
    process = await start()
    await eventually(lambda: states(store_url) == ["parked"])
    await process.lead.close_async()  # An idle connection holds the context that it was made in.
    await eventually(
        lambda: gc.collect() >= 0 and not any(type(each) is Stretch for each in gc.get_objects())
    )

    process = await start()
    first, second, third = await process.asked(3)
    first.approve(by="ann")
    first.approve({"to": "another", "amount": 5}, by="bob")
    second.approve({"to": "the-payee", "amount": "many"}, by="ann")
    third.reject("Too often.", by="ann")

    async def wrong_edit():
        return [call for call in process.conversation.jobs.calls(SCOPE) if call.error]

    (again,) = await process.until(wrong_edit)
    again.approve({"to": "the-payee", "amount": 6}, by="ann")
    digger, clerk = await process.records()
    assert effects == ["one", "the-payee-5", "the-payee-6"]
    decisions = [(step.approval.status, step.approval.by) for step in clerk.transcript[1:4]]
    assert decisions == [("approved", "ann"), ("edited", "ann"), ("rejected", "ann")]
    assert (digger.usage.requests, len(model.asked("Dig.")), digger.background) == (2, 2, True)
    assert all(said in digger.outcome.answer for said in ("took one", "Too often."))
    prefix = "" if store_url.startswith("sqlite") else "subagents_dbos."
    await eventually(lambda: query(store_url, f"SELECT * FROM {prefix}workflow_status") == [])


@pytest.fixture
def engine():
    return "sqlite"


@pytest.fixture
def store_url(request, engine):
    return request.getfixturevalue(f"{engine}_url")


async def test_a_call_whose_outcome_is_unknown_is_not_made_again(start, model, effects, store_url):
    forever = Call("step", {"name": "forever"})
    model.script["Dig."] = [[forever, delegate("script", "forever")], echo]
    await start()
    await eventually(lambda: len(effects) == 2)
    assert "Dig" not in str(query(store_url, "SELECT * FROM workflow_status"))
    digger, script = await (await start()).records()
    assert (digger.outcome.status, effects) == ("completed", ["forever"] * 2)
    assert "outcome is unknown" in digger.outcome.answer
    assert (script.outcome.status, "cannot go on" in script.outcome.error) == ("interrupted", True)


async def test_its_budget_is_not_renewed_by_a_restart(start, model, effects):
    steps = [Call("step", {"name": name}) for name in ("a", "forever", "b", "c", "d")]
    model.script["Dig."] = steps
    await start(limits=Limits(max_requests=3))
    await eventually(lambda: "forever" in effects)
    (digger,) = await (await start(limits=Limits(max_requests=3))).records()
    assert (digger.outcome.status, effects) == ("limit_reached", ["a", "forever", "b"])


async def test_with_no_transcript_kept_it_ends_as_interrupted(start, model, effects):
    model.script["Dig."] = [Call("step", {"name": "forever"})]
    bare = DelegationDisclosure(
        OPEN.authorize, lambda r, _: r.model_copy(update={"transcript": ()})
    )
    await start(policy=bare)
    await eventually(lambda: effects)
    (digger,) = await (await start(policy=bare)).records()
    assert (digger.outcome.status, effects) == ("interrupted", ["forever"])
    assert "not kept whole" in digger.outcome.error


async def test_a_secret_is_not_stored_nor_approved_unseen(start, model, effects, tmp_path):
    model.script["Dig."] = [Call("pay", {"to": KEY, "amount": 1}), echo]
    (digger,) = await (await start()).records()
    assert ("may not be stored" in digger.outcome.answer, effects) == (True, [])
    assert not any(KEY.encode() in file.read_bytes() for file in tmp_path.glob("store.db*"))


async def test_with_no_lead_to_run_it_a_job_waits_for_its_owner(start, model, effects, store_url):
    model.script["Dig."] = [Call("step", {"name": "forever"}), "Done."]
    await start()
    await eventually(lambda: effects)
    process = await start(hosts=False)
    await eventually(lambda: states(store_url) == ["unhosted"])
    process.runner.offer(WHERE, process.host)
    assert (await process.records())[0].outcome.answer == "Done."


@pytest.mark.parametrize("ending", ["cancelled", "timed_out"])
async def test_one_at_rest_can_be_stopped_and_does_not_rest_forever(
    start, model, store_url, ending
):
    model.script |= {"Dig.": [Call("pay", {"to": "a", "amount": 1})], "And?": "Ok."}
    process = await start()
    await eventually(lambda: states(store_url) == ["parked"])
    await process.asked()
    if ending == "cancelled":
        (key,) = process.conversation.reader(process.access).ids
        process.lead.stop(key)
    else:
        query(store_url, "UPDATE subagents_jobs SET changed_at = changed_at - 15 * 86400")
    assert (await process.records())[0].outcome.status == ending
    await process.lead.chat_async("And?", echo="none")
    assert f"Status: {ending}" in json.dumps(model.asked("And?"))


async def test_an_owner_has_a_limit_of_jobs(start, model, monkeypatch):
    monkeypatch.setattr(_job_runner, "MAX_IN_BACKGROUND", 2)
    model.script |= {"Go": [[delegate("digger", "Dig.")] * 3, echo], "Dig.": [[model.gate()]]}
    said = (await start()).lead.get_last_turn().text
    assert (said.count("Status: started"), said.count("in the background already")) == (2, 1)


def approve(call):
    call.approve(by="ann")


def pay(to):
    return Call("pay", {"to": to, "amount": 1})


def without(kind):
    def redact(record, _):
        kept = tuple(entry for entry in record.transcript if not isinstance(entry, kind))
        return record.model_copy(update={"transcript": kept})

    return DelegationDisclosure(OPEN.authorize, redact)


@pytest.mark.parametrize(
    ("api", "name"),
    [
        *((api, "test-model") for api in ("openai", "anthropic", "google", "bedrock")),
        *(("openai-completions", name) for name in ("gemini", "deepseek", "mistral")),
    ],
)
async def test_each_api_takes_a_job_that_goes_on(start, model, effects, store_url, api, name):
    model.script |= {"Dig.": [[Thought("Hm."), pay("a")], "the-gold"], "Go on.": "the-gold"}
    model.script["*"] = "Ok."
    process = await start(api=api, name=name, policy=without(Thinking))
    await process.decide(store_url, "pay", approve)
    (digger,) = await process.records()
    assert (digger.outcome.answer, effects) == ("the-gold", ["a-1"])
    await process.lead.chat_async("News?", echo="none")
    assert json.dumps(model.requests[-1]).count("the-gold") == 1
    assert (await process.lead.follow_up(digger.delegation_id, "More?")).outcome.answer == "Ok."


async def test_a_policy_that_hides_calls_does_not_have_them_made_again(start, model, effects):
    gate = model.gate()
    model.script["Dig."] = [Call("step", {"name": "send"}), [gate, "Done."]]
    await start(policy=without(ToolCall))
    await eventually(gate.reached.is_set)
    (digger,) = await (await start(policy=without(ToolCall))).records()
    assert (digger.outcome.status, effects) == ("interrupted", ["send"])


async def test_a_child_goes_on_with_its_edited_task_and_its_files(start, model, effects, store_url):
    model.script |= {
        "Go": [delegate("digger", "Dig.", attachments=[1]), "Begun."],
        "Dig.": [delegate("clerk", "Pay.", attachments=[1]), echo],
        "Pay less.": [pay("a"), "Paid."],
    }
    image = ContentImageInline(image_content_type="image/png", data="aW1hZ2U=")
    process = await start(files=[image], own={"needs_approval": ["delegate"]})
    edited = {"agent": "clerk", "task": "Pay less.", "attachments": [1]}
    await process.decide(store_url, "delegate", lambda call: call.approve(edited, by="bob"))
    await process.decide(store_url, "pay", approve)
    digger, clerk = await process.records()
    assert (clerk.task, clerk.outcome.answer, effects) == ("Pay less.", "Paid.", ["a-1"])
    assert digger.transcript[1].approval.by == "bob"
    assert image.data in json.dumps(model.asked("Pay less.")[-1])


async def test_refusals_and_the_prefix_outlast_a_rest(start, model, effects, store_url):
    model.script["Dig."] = [pay("a"), pay("b"), pay("a"), "Done."]
    process = await start()
    await process.decide(store_url, "pay", lambda call: call.reject("No.", by="ann"))
    await process.decide(store_url, "pay", approve)
    (digger,) = await process.records()
    assert (digger.outcome.answer, effects) == ("Done.", ["b-1"])
    _, before, after, _ = (request["messages"] for request in model.asked("Dig."))
    assert after[: len(before)] == before


@pytest.mark.parametrize("reason", ["a team", "a document"])
async def test_one_that_cannot_rest_waits_with_its_clock_stopped(start, model, store_url, reason):
    files = [ContentPDF(data=b"%PDF-1.4", filename="a.pdf")] * (reason == "a document")
    model.script |= {
        "Go": [delegate("digger", "Dig.", attachments=[1] * len(files)), "Begun."],
        "Dig.": [pay("a") if files else delegate("crew", "Pay."), "Done."],
        "*": [pay("a"), "Paid."],
    }
    process = await start(files=files, api="anthropic")
    await process.asked()
    (stretch,) = (s for s in gc.get_objects() if type(s) is Stretch and s.work.listeners)
    await eventually(lambda: not any(d.stopwatch._timers for d in stretch._delegations.values()))
    assert states(store_url) == ["asking"]
    query(store_url, "UPDATE subagents_jobs SET changed_at = changed_at - 15 * 86400")
    assert (await process.records())[0].outcome.status == "timed_out"


async def test_an_agents_own_time_is_not_renewed(start, model, store_url):
    model.script["Dig."] = [pay("a"), [model.gate()]]
    process = await start(own={"limits": Limits(timeout=1_000)})
    await eventually(lambda: states(store_url) == ["parked"])
    ((key, text),) = query(store_url, "SELECT id, progress FROM subagents_jobs")
    spent = json.dumps(json.loads(text) | {"seconds": {key: 999.5}}).encode().hex()
    query(store_url, f"UPDATE subagents_jobs SET progress = x'{spent}'")
    await process.decide(store_url, "pay", approve)
    assert "timeout=1000" in (await process.records())[0].outcome.error


async def test_what_is_sent_to_a_job_passes_the_save_policy(start, model, store_url):
    model.script["Dig."] = [pay("a"), "Done."]
    await start()
    await eventually(lambda: states(store_url) == ["parked"])
    process = await start(hosts=False)
    (call,) = await process.asked()
    assert process.conversation.jobs.calls({"another": "scope"}) == []
    with pytest.raises(ValueError, match="may not be"):
        call.approve({"to": KEY, "amount": 1}, by="ann")
    call.reject(f"Use {KEY}", by="ann")
    process.lead.steer(call.key.partition(":")[0], 'password = "tr0ub4dor-and-3"')

    def inbox():
        return str(query(store_url, "SELECT inbox FROM subagents_jobs"))

    await eventually(lambda: inbox().count("[masked]") == 2)
    assert not any(secret in inbox() for secret in (KEY, "tr0ub4dor"))


async def test_a_full_inbox_still_takes_a_stop(start, model, store_url):
    model.script["Dig."] = [pay("a")]
    await start()
    await eventually(lambda: states(store_url) == ["parked"])
    process = await start(hosts=False)
    await process.asked()
    (key,) = process.conversation.reader(process.access).ids
    full = json.dumps([{"id": str(n), "kind": "clear", "to": key} for n in range(_jobs.MAX_INBOX)])
    query(store_url, f"UPDATE subagents_jobs SET inbox = '{full}'")
    process.lead.stop(key)
    assert (await process.records())[0].outcome.status == "cancelled"


async def test_the_lead_is_told_once_of_a_job_that_left_no_record(start, model):
    model.script |= {"Dig.": "word " * 1_500, "*": "Ok."}
    process = await start(max_bytes=4_096)

    async def is_filed():
        return not process.conversation.jobs

    await process.until(is_filed)
    for question in ("News?", "More?"):
        await process.lead.chat_async(question, echo="none")
        assert json.dumps(model.requests[-1]).count("has no record of it") == 1


async def test_a_damaged_job_is_set_aside(start, model, store_url):
    model.script["Dig."] = [pay("a")]
    await start()
    await eventually(lambda: states(store_url) == ["parked"])
    query(store_url, "UPDATE subagents_jobs SET progress = x'00', state = 'working', stretch = 2")
    await eventually(lambda: states(store_url) == ["unhosted"])
