"""Prices, cached tokens, and the prefix that a provider's cache goes by."""

import json
import re
from itertools import pairwise

import chatlas
import pytest

from subagents import LeadAgent, Limits, Subagent
from subagents.agents._pricing import warn_of

from ..support.model_server import Call, End, Raw, Silence, Thought, Tokens, delegate, echo
from ..support.protocols import PROTOCOLS
from ..support.protocols.completions import chunk
from ..support.stored_chat import StoredChat
from .agents import SERVERS, ask, client_of, image, worker

PRICE = {"input": 3, "output": 15, "cached": 0.3}
MILLION = 1_000_000


def usage_with(model, client, *parts, prices=None):
    model.script["Task."] = [["Did.", *parts]]
    return (
        LeadAgent(client, subagents=[worker], prices=prices).delegate_sync("worker", "Task.").usage
    )


@pytest.mark.parametrize("server", SERVERS[:5])
@pytest.mark.parametrize(
    ("name", "price", "cost"),
    [("gpt-5", PRICE, 18.3), ("SERVER/gpt-5", {"input": 1, "output": 2}, 4)],
)
def test_a_given_price_comes_first(model, server, name, price, cost):
    end = End(tokens=Tokens(MILLION, MILLION, MILLION))
    usage = usage_with(
        model, client_of(model, server), end, prices={name.replace("SERVER", server): price}
    )
    assert usage.cost == pytest.approx(cost)


def test_chatlas_prices_and_its_counter_still_hold(model):
    def counted():
        return sum(row["input"] for row in chatlas.token_usage() or ())

    before = counted()
    client = model.client("openai-completions", model="gpt-4.1")
    usage = usage_with(model, client, End(tokens=Tokens(MILLION, 0, MILLION)))
    assert (usage.cost, counted() - before) == (pytest.approx(2.5), MILLION)


def anthropics(**usage):
    ending = {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage}
    return [Raw(ending), Silence]


def completions(**usage):
    return [Raw(chunk(choices=[], usage={"prompt_tokens": 100, **usage})), End(tokens=None)]


WRITES = {"input_tokens": 10, "output_tokens": 5, "cache_creation_input_tokens": 100}
CONVERSE = {"inputTokens": 10, "outputTokens": 5, "cacheWriteInputTokens": 100}
STOP = Raw({"messageStop": {"stopReason": "end_turn"}})


@pytest.mark.parametrize(
    ("protocol", "parts", "tokens", "as_input"),
    [
        ("anthropic", anthropics(**WRITES, cache_read_input_tokens=None), (110, 5, 0), 135),
        (
            "anthropic",
            anthropics(**WRITES, cache_creation={"ephemeral_1h_input_tokens": 100}),
            (110, 5, 0),
            210,
        ),
        ("bedrock", [STOP, Raw({"metadata": {"usage": CONVERSE}}), Silence], (110, 5, 0), 135),
        ("openai-completions", completions(prompt_cache_hit_tokens=60), (40, 0, 60), 40),
        (
            "openai-completions",
            completions(completion_tokens=5, total_tokens=150),
            (100, 50, 0),
            100,
        ),
    ],
)
def test_tokens_are_counted_as_each_provider_reports_them(model, protocol, parts, tokens, as_input):
    prices = {"anthropic.m": {"input": MILLION, "output": 0, "cached": 0}}
    usage = usage_with(model, model.client(protocol, model="anthropic.m"), *parts, prices=prices)
    assert (usage.input_tokens, usage.output_tokens, usage.cached_tokens) == tokens
    assert usage.cost == as_input


def test_openrouter_says_what_a_request_cost(model):
    client = chatlas.ChatOpenRouter(base_url=model.url, api_key="test", model="a/b")
    model.clients.append(client)
    assert usage_with(model, client, *completions(cost=0.25)).cost == 0.25


@pytest.mark.parametrize("tokens", [Tokens(), None])
def test_a_given_price_makes_the_limit_bind_even_if_the_server_counts_nothing(
    client, model, tokens
):
    model.script["Task."] = [[Call("look_up", {"key": "a"}), End(tokens=tokens)]]
    prices = {"test-model": {"input": MILLION, "output": 0}}
    lead = LeadAgent(client, subagents=[worker], limits=Limits(max_cost=1), prices=prices)
    assert (
        lead.delegate_sync("worker", "Task.").outcome.error == "Stopped at the limit max_cost=1.0."
    )
    assert len(model.requests) == 1


def test_a_limit_that_cannot_bind_is_a_warning(client, model, caplog):
    def warnings_with(**options):
        warn_of.cache_clear()
        caplog.clear()
        LeadAgent(client, **options)
        return caplog.text

    limits = Limits(max_cost=1)
    local = Subagent("a", "Works.", model=model.client("anthropic", model="local"), limits=limits)
    assert "does not hold for OpenAI/test-model," in warnings_with(limits=limits)
    assert "does not hold for Anthropic/local," in warnings_with(subagents=[local])
    assert warnings_with(limits=limits, prices={"test-model": PRICE}) == ""
    assert warnings_with() == ""


@pytest.mark.parametrize(
    "prices",
    [3, {"m": 3}, {"m": {"input": 3}}, {"m": PRICE | {"input": -1}}, {"m": PRICE | {"cache": 1}}],
)
def test_a_wrong_price_raises_early(client, prices):
    with pytest.raises(ValueError, match="Give prices as in"):
        LeadAgent(client, prices=prices)


def in_order(request):
    """What a cache goes by, without the marks that say where to cache."""
    text = re.sub(
        r', "cache_control": \{.*?\}|, \{"cachePoint": \{.*?\}\}', "", json.dumps(request)
    )
    fields = json.loads(text)
    (messages,) = (fields.pop(key) for key in ("messages", "input", "contents") if key in fields)
    return [fields, *messages]


@pytest.mark.parametrize("server", [server for server in SERVERS if server != "groq"])
def test_each_request_begins_with_the_one_before(model, server):
    model.script = {
        "*": [[Thought("Hm."), "On it.", delegate("worker", "Task.")], echo],
        "Pass it on": [delegate("worker", "Task.", attachments=[1]), "Passed."],
        "Task.": "Did.",
    }
    chat = StoredChat(client_of(model, server, system_prompt="Lead."), [worker])
    for message in (["One"], ["Two"], ["Three", image()], ["Pass it on"]):
        ask(chat.lead, *message)
        chat = StoredChat(client_of(model, server, system_prompt="Lead."), [worker], chat.save())
    leads = [in_order(request) for request in model.requests if "Work well." not in str(request)]
    assert len(leads) == 8
    for earlier, later in pairwise(leads):
        assert later[: len(earlier)] == earlier
    assert image().data in json.dumps(model.asked("Task.")[-1])


@pytest.mark.parametrize(("names", "cost"), [(["ollama/a", "groq/a"], 2), (["ollama/a"], None)])
def test_another_providers_price_is_not_used(model, names, cost):
    client = chatlas.ChatGroq(base_url=model.url, api_key="test", model="a")
    model.clients.append(client)
    model.script["Task."] = [["Did.", End(tokens=Tokens(MILLION, 0))]]
    prices = {name: {"input": price, "output": 0} for price, name in enumerate(names, 1)}
    lead = LeadAgent(client, subagents=[worker], prices=prices)
    assert lead.delegate_sync("worker", "Task.").usage.cost == cost


def test_a_providers_own_prices_make_the_limit_bind(client, model):
    class Priced(type(client.provider)):
        def value_cost(self, completion, tokens=None):
            return 0.6

    client.provider.__class__ = Priced
    model.script["Task."] = [Call("look_up", {"key": "a"})]
    lead = LeadAgent(client, subagents=[worker], limits=Limits(max_cost=1))
    assert lead.delegate_sync("worker", "Task.").usage.cost == 1.2


@pytest.mark.parametrize("server", PROTOCOLS)
def test_tokens_that_no_server_reports_still_count_toward_the_limit(model, server):
    model.script["Task."] = [["word " * 100, Call("look_up", {"key": "a"}), End(tokens=None)]]
    lead = LeadAgent(client_of(model, server), subagents=[worker], limits=Limits(max_tokens=50))
    assert lead.delegate_sync("worker", "Task.").usage.requests == 1
