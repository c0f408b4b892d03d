import sys

import pytest
from ddgs.engines.duckduckgo import Duckduckgo

from subagents import LeadAgent, run_agent
from subagents.specialists import search

from ..support.model_server import Call, delegate


@pytest.fixture
def with_ddgs(services, monkeypatch):
    monkeypatch.setattr(Duckduckgo, "search_url", f"{services.url}/html/")
    monkeypatch.setenv("SUBAGENTS_WEB_RESULTS", "true")


def test_each_finding_has_its_source(services):
    record = run_agent(search, "Alan Turing")
    assert record.outcome.answer.splitlines()[1:] == [
        "- Alan Turing – Encyclopedia: Alan Turing was an English mathematician. "
        "Source: https://encyclopedia.example/wiki/alan_turing_(topic)?a=1&b=2",
        "- More on alan turing Source: https://more.example/a",
    ]
    assert 'href="https://more.example/a"' in record.transcript[1].card.html


@pytest.mark.parametrize(
    ("reply", "status", "start"),
    [
        (None, "completed", "Nothing found"),
        ((202, {"Answer": {"result": "42"}}), "completed", "Found for"),
        ((200, {"AbstractText": "a", "AbstractURL": "javascript:x"}), "completed", "Nothing found"),
        ((202, ""), "failed", "Search is unavailable"),
        ((200, "<html>"), "failed", "Search is unavailable"),
        ((500, {"Answer": "42"}), "failed", "Search is unavailable"),
        ((200, {"RelatedTopics": [1]}), "failed", "Search is unavailable"),
    ],
)
def test_unavailable_differs_from_nothing_found(services, reply, status, start):
    services.faults["duckduckgo"] += [reply] if reply else []
    outcome = run_agent(search, "quinces").outcome
    assert (outcome.status, (outcome.answer or outcome.error)[: len(start)]) == (status, start)


def test_ddgs_gives_web_results_even_when_instant_answers_fail(services, with_ddgs):
    services.faults["duckduckgo"] = [(503, "")]
    answer = run_agent(search, "quinces", timeout=60).outcome.answer
    assert "- A page: All about quinces Source: https://pages.example/1" in answer
    assert "HTTP 503" in answer
    services.faults["html"] = [(202, "")]
    assert "being throttled" in run_agent(search, "quinces", timeout=60).outcome.answer


def test_without_ddgs_it_names_the_install_command(with_ddgs, monkeypatch):
    monkeypatch.setitem(sys.modules, "ddgs", None)
    assert 'pip install "ddgs<10"' in run_agent(search, "quinces").outcome.answer


def test_fetched_text_reaches_a_model_only_as_a_tool_result(services, model, client):
    model.script = {
        "Go": [delegate("search", "Find."), "Done."],
        "Find.": [Call("web_search", {"query": "Alan Turing"}), "Found."],
    }
    LeadAgent(client, subagents=[search]).chat("Go", echo="none")
    messages = [message for request in model.requests for message in request["messages"]]
    assert {m["role"] for m in messages if "mathematician" in str(m)} == {"tool"}
