import asyncio
import json
import threading

import pytest
from chatlas import ChatOpenAICompletions, StreamController, content_image_url

from subagents import LeadAgent, Subagent

from ..support.model_server import Call, Drop, Status, delegate, echo
from ..support.waiting import eventually

PIXEL = "data:image/png;base64,AAAA"


def look_up(key: str) -> str:
    """Finds a value."""
    return f"found-{key}"


worker = Subagent("worker", "Does the work.", prompt="Work well.", tools=[look_up])
manager = Subagent("manager", "Hands work on.", subagents=[worker])


@pytest.fixture
def lead(client):
    return LeadAgent(client, subagents=[worker, manager])


def ask(lead, *message):
    return lead.chat(*message, echo="none").content


def test_a_record_holds_the_task_the_outcome_the_steps_and_the_usage(lead, model):
    model.script["Find a."] = [["Looking.", Call("look_up", {"key": "a"})], echo]
    record = lead.delegate_sync("worker", "Find a.")
    assert (record.agent, record.task, record.parent_id) == ("worker", "Find a.", None)
    assert (record.outcome.status, record.outcome.answer) == ("completed", "found-a")
    assert (record.model, record.retention.transcript) == ("OpenAI/test-model", "included")
    assert record.started_at < record.ended_at
    task, said, step, answer = record.transcript
    assert (task.text, said.text, answer.text) == ("Find a.", "Looking.", "found-a")
    assert (step.name, step.arguments, step.result) == ("look_up", '{"key": "a"}', "found-a")
    usage = record.usage
    assert (usage.requests, usage.tool_calls, usage.total_tokens, usage.cost) == (2, 1, 40, None)
    with pytest.raises(ValueError, match="frozen"):
        record.task = "Another."


def test_all_delegations_of_a_turn_run_at_once_and_answer_in_order(lead, model):
    together = threading.Barrier(12)
    model.script = {f"t{n}": [[together, f"a{n}."]] for n in range(12)}
    model.script["Go"] = [[delegate("worker", f"t{n}") for n in range(12)], echo]
    assert ask(lead, "Go") == " | ".join(f"Status: completed\nAnswer:\na{n}." for n in range(12))


def test_a_child_has_a_fresh_context_its_own_tools_and_the_leads_parameters(client, model):
    client.system_prompt = "Lead well."
    client.set_model_params(temperature=0.25)
    client.kwargs_chat = {"tool_choice": "auto", "user": "u"}
    model.script = {"Private": [delegate("worker", "Task."), "Done."], "Task.": "Did."}
    ask(LeadAgent(client, subagents=[worker]), "Private")
    first, child, _ = model.requests
    assert first["messages"][0]["content"] == "Lead well."
    assert "Does the work: delegate to worker." in first["tools"][0]["function"]["description"]
    assert [message["role"] for message in child["messages"]] == ["system", "user"]
    assert child["messages"][0]["content"] == "Work well."
    assert [tool["function"]["name"] for tool in child["tools"]] == ["look_up"]
    assert (first["temperature"], child["temperature"], child["user"]) == (0.25, 0.25, "u")
    assert "tool_choice" not in child
    assert (client.get_turns(), client.get_tools()) == ([], [])


def test_nested_delegations_know_their_parent_and_count_only_their_own_usage(lead, model):
    model.script = {"Manage.": [delegate("worker", "Work."), "Managed."], "Work.": "Worked."}
    lead.delegate_sync("manager", "Manage.")
    parent, child = lead.get_delegations()
    assert (child.parent_id, parent.transcript[1].delegation_id) == (
        parent.delegation_id,
        child.delegation_id,
    )
    assert (parent.usage.total_tokens, child.usage.total_tokens) == (40, 20)


async def test_a_subagent_can_have_a_model_of_its_own(client, model):
    model.script["Task."] = "Did."
    async with ChatOpenAICompletions(base_url=model.url, api_key="test", model="gpt-4.1") as other:
        lead = LeadAgent(client, subagents=[Subagent("priced", "Costs.", model=other)])
        record = await lead.delegate("priced", "Task.")
    assert (record.model, model.requests[0]["model"]) == ("OpenAI/gpt-4.1", "gpt-4.1")
    assert record.usage.cost == pytest.approx(15 * 2e-6 + 5 * 8e-6)


async def test_one_providers_arguments_are_not_given_to_another(monkeypatch, model):
    for name, value in model.env().items():
        monkeypatch.setenv(name, value)
    same = Subagent("same", "Same provider.", model="openai-completions/small")
    model.script["Task."] = "Did."
    async with LeadAgent(same._chat, subagents=[same]) as lead:
        assert (await lead.delegate("same", "Task.")).outcome.answer == "Did."
    with pytest.raises(Exception, match="api_key"):
        Subagent("other", "Another provider.", model="openai/small")
    monkeypatch.delenv("CHATLAS_CHAT_PROVIDER_MODEL")
    monkeypatch.setenv("OPENAI_API_KEY", "test")
    monkeypatch.delenv("GROQ_API_KEY", raising=False)
    with pytest.raises(ValueError, match="Set GROQ_API_KEY"):
        Subagent("other", "Another provider.", model="groq/small")


@pytest.mark.parametrize(
    ("fault", "cause", "partial"),
    [
        ([Status(401, "Bad key.")], "Bad key.", None),
        ([Status(429, "Slow down.")], "Slow down.", None),
        ([Status(500, "Broken.")], "Broken.", None),
        (["So far, ", Drop], "Error", "So far, "),
        (["So far, ", Call("look_up", '{"key": "a')], "invalid JSON", "So far, "),
    ],
)
def test_a_childs_failure_is_an_outcome_and_its_sibling_finishes(
    lead, model, fault, cause, partial
):
    model.script = {
        "Go": [[delegate("worker", "Bad."), delegate("worker", "Good.")], echo],
        "Bad.": [fault],
        "Good.": "Fine.",
    }
    reply = ask(lead, "Go")
    bad, good = (record.outcome for record in lead.get_delegations())
    assert (bad.status, bad.answer, good.status) == ("failed", partial, "completed")
    assert cause in bad.error
    assert reply.startswith(f"Status: failed\nError: {bad.error}")
    assert reply.endswith("Fine.")


@pytest.mark.parametrize(
    "arguments",
    [{"agent": "nobody", "task": "x"}, {"agent": "worker"}, {"agent": ["worker"], "task": 1}, {}],
)
def test_a_wrong_call_gets_an_error_that_lists_the_agents(lead, model, arguments):
    model.script["Go"] = [Call("delegate", arguments), echo]
    assert "The agents are: worker, manager." in ask(lead, "Go")
    assert lead.get_delegations() == []


def test_repeated_chunks_are_all_kept(lead, model):
    model.script = {"Go": [["1", "1", "0", delegate("worker", "Sum.")], "x"], "Sum.": [list("110")]}
    ask(lead, "Go")
    assert lead.get_delegations()[0].outcome.answer == "110"
    *_, said, result = model.requests[-1]["messages"]
    assert (said["content"][0]["text"], result["content"][-4:]) == ("110", "\n110")


def test_the_summary_is_bounded_and_masked_while_the_record_is_whole(lead, model):
    answer = "postgresql://app:hunter2!@db " + "long " * 100_000
    model.script = {"Go": [delegate("worker", "Write."), echo], "Write.": answer}
    reply = ask(lead, "Go")
    assert len(reply) < 33_000
    assert "app:[masked]@db" in reply
    assert reply.endswith(f"[… shortened by {len(answer) - 32_000:,} characters]")
    assert lead.get_delegations()[0].outcome.answer == answer


def test_the_leads_model_keeps_a_likely_secret_that_its_saved_turns_do_not(lead, model):
    code = 'token = os.getenv("TOKEN")\nlogin(password="in-a-test-42")'
    model.script = {"Go": [delegate("worker", "Write."), "Done."], "Write.": code, "More": "Yes."}
    ask(lead, "Go")
    lead.set_turns(lead.get_turns())
    ask(lead, "More")
    for question in ("Go", "More"):
        summary = next(m for m in model.asked(question)[-1]["messages"] if m["role"] == "tool")
        assert summary["content"].endswith(code)
    saved = lead.get_turns()[2].contents[0].value
    assert saved.endswith(code.replace("in-a-test-42", "[masked]"))


def test_attachments_reach_only_the_child_that_is_given_them(lead, model):
    calls = [
        delegate("worker", "With.", attachments=[1]),
        delegate("worker", "Without."),
        delegate("worker", "Wrong.", attachments=[2]),
    ]
    model.script = {"See": [calls, echo], "*": "Seen."}
    assert "a list of these numbers: [1]" in ask(lead, "See", content_image_url(PIXEL))
    assert [PIXEL in json.dumps(model.asked(q)) for q in ("See", "With.", "Without.")] == [
        True,
        True,
        False,
    ]
    assert lead.get_delegations()[0].transcript[0].files[0].data == "AAAA"


@pytest.mark.parametrize("how", ["controller", "task", "new message"])
async def test_stopping_a_reply_stops_its_whole_tree_and_leaves_valid_turns(client, model, how):
    sleeping, stopped, writes = asyncio.Event(), asyncio.Event(), []

    async def write() -> str:
        """Writes, in a while."""
        sleeping.set()
        try:
            await asyncio.sleep(60)
        finally:
            stopped.set()
        writes.append(1)

    writer = Subagent("writer", "Writes.", tools=[write])
    lead = LeadAgent(client, subagents=[worker, Subagent("boss", "Leads.", subagents=[writer])])
    model.script = {
        "Go": [[delegate("boss", "Have it written."), delegate("worker", "Quick.")]],
        "Have it written.": [delegate("writer", "Write.")],
        "Write.": [["About to. ", Call("write", {})]],
        "*": "Fine.",
    }
    controller = StreamController()
    stream = await lead.stream_async("Go", controller=controller)

    async def drain():
        return [chunk async for chunk in stream]

    reading = asyncio.create_task(drain())
    await sleeping.wait()
    await eventually(lambda: lead.get_delegations()[1].outcome.settled)
    if how != "new message":
        (controller if how == "controller" else reading).cancel()
        await stopped.wait()
    assert (await lead.chat_async("Next", echo="none")).content == "Fine."
    await asyncio.wait([reading])

    found = [(r.agent, r.outcome.status, r.outcome.answer) for r in lead.get_delegations()]
    assert found == [
        ("boss", "cancelled", None),
        ("worker", "completed", "Fine."),
        ("writer", "cancelled", "About to. "),
    ]
    assert (writes, stopped.is_set()) == ([], True)


async def test_a_reply_stopped_before_it_starts_sends_nothing_and_lands_nowhere(lead, model):
    model.script["Next"] = "Fine."
    stream = await lead.stream_async("Go")
    lead.set_turns([])
    assert "interrupted" in "".join([chunk async for chunk in stream])
    await lead.chat_async("Next", echo="none")
    assert [turn.text for turn in lead.get_turns()] == ["Next", "Fine."]
    assert len(model.requests) == 1


async def test_a_running_record_holds_back_an_unfinished_word(lead, model):
    gate = model.gate()
    model.script["Tell."] = [["It is postgres://app:hunt", gate, "er2@db now."]]
    work = asyncio.create_task(lead.delegate("worker", "Tell."))
    await eventually(lambda: [r for r in lead.get_delegations() if len(r.transcript) == 2])
    assert lead.get_delegations()[0].transcript[1].text == "It is"
    gate.open()
    assert (await work).outcome.answer == "It is postgres://app:hunter2@db now."
