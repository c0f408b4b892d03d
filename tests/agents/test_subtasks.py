import json

import pytest

from subagents import LeadAgent, Subagent, Subtasks

from ..support.model_server import Call, ModelServer, echo
from ..support.protocols import WITH_AN_SDK


def subtask(task):
    return Call("subtask", {"task": task})


def look_up() -> str:
    """Finds a value."""
    return "found"


@pytest.fixture
def run(client, model):
    model.script = {
        "Work.": [subtask("Part."), echo],
        "Part.": [[Call("look_up", {}), subtask("Bit.")], echo],
        "Bit.": "bit",
    }

    def with_settings(own=True, defaults=None, chat=client):
        worker = Subagent("worker", "Works.", prompt="Be exact.", tools=[look_up], subtasks=own)
        lead = LeadAgent(chat, subagents=[worker], subtask_defaults=defaults)
        lead.delegate_sync("worker", "Work.")
        return lead

    return with_settings


@pytest.fixture
def other():
    with ModelServer() as server:
        server.script["*"] = "elsewhere"
        yield server
    assert server.violations == []


def test_a_subtask_is_a_fresh_copy_that_by_default_starts_no_other(run, model):
    parent, copy = run().get_delegations()
    assert (copy.agent, copy.parent_id) == ("worker (subtask)", parent.delegation_id)
    assert copy.outcome.answer.startswith("found | ")
    assert "no tool named 'subtask'" in copy.outcome.answer
    system, task = model.asked("Part.")[0]["messages"]
    assert (system["content"], task["content"][0]["text"]) == ("Be exact.", "Part.")


@pytest.mark.parametrize(
    ("own", "default", "copies"), [(2, None, 2), (None, 2, 2), (1, 2, 1), (0, None, 0)]
)
def test_depth_is_the_agents_setting_or_else_the_default(run, own, default, copies):
    lead = run(Subtasks(max_depth=own), Subtasks(max_depth=default))
    assert len(lead.get_delegations()) == 1 + copies
    assert lead.subtask_settings("worker").max_depth == copies


def test_with_no_setting_all_comes_from_the_parent(run, client, model):
    client.set_model_params(temperature=0.5)
    client.kwargs_chat["extra_headers"] = {"X-Team": "blue"}
    assert run().subtask_settings("worker") == Subtasks(
        max_depth=1,
        model="test-model",
        provider="openai-completions",
        base_url=f"{model.url}/",
        headers={"X-Team": "blue"},
        parameters={"temperature": 0.5},
    )
    assert {request["temperature"] for request in model.requests} == {0.5}
    assert {headers["X-Team"] for headers in model.headers} == {"blue"}


@pytest.mark.parametrize("protocol", WITH_AN_SDK)
def test_each_field_falls_back_by_itself_and_the_parent_is_unchanged(run, model, other, protocol):
    base_url = other.url if protocol.startswith("openai") else other.root
    own = Subtasks(model="small", headers={"X-Team": "red"})
    defaults = Subtasks(model="tiny", base_url=base_url, parameters={"max_tokens": 77})
    lead = run(own, defaults, model.client(protocol))

    settings = lead.subtask_settings("worker")
    assert (settings.model, settings.provider, settings.base_url) == ("small", protocol, base_url)
    assert (settings.headers, settings.parameters) == ({"X-Team": "red"}, {"max_tokens": 77})
    parent, copy = lead.get_delegations()
    assert (parent.model.endswith("/test-model"), copy.model.endswith("/small")) == (True, True)
    assert (copy.outcome.answer, other.headers[0]["X-Team"]) == ("elsewhere", "red")
    assert ": 77" in json.dumps(other.requests[0])
    assert len(model.requests) == 2
    assert not any("X-Team" in headers for headers in model.headers)
    assert ": 77" not in json.dumps(model.requests)


@pytest.mark.parametrize("named", [False, True])
def test_another_provider_gets_nothing_of_the_parents(run, client, other, monkeypatch, named):
    client.kwargs_chat["extra_headers"] = {"X-Secret": "s"}
    client.set_model_params(seed=3)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "test")
    own = Subtasks(model=other.client("anthropic", model="small"))
    if named:
        own = Subtasks(model="anthropic/small", base_url=other.root)
    lead = run(own, Subtasks(provider="openai-completions", headers={"X-Secret": "s"}))
    other.clients += own._opened.values()
    assert lead.get_delegations()[1].model == "Anthropic/small"
    assert ("X-Secret" in other.headers[0], "seed" in other.requests[0]) == (False, False)
    assert lead.subtask_settings("worker").provider == "anthropic"


def test_a_model_that_cannot_be_opened_fails_only_the_subtask(run):
    parent, copy = run(Subtasks(model="anthropic/small")).get_delegations()
    assert (parent.outcome.status, copy.outcome.status) == ("completed", "failed")
    assert "Set ANTHROPIC_API_KEY" in copy.outcome.error


def test_a_lead_stripped_of_its_tools_offers_none_of_ours(client, model):
    model.script["Title?"] = "A title"
    lead = LeadAgent(client, subtasks=True, remembers=True)
    lead.set_tools([])
    lead.chat("Title?", echo="none")
    assert "tools" not in model.requests[0]
    with pytest.raises(ValueError, match="no model-backed agent named 'nope'"):
        lead.subtask_settings("nope")
