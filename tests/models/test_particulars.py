"""What only one API does."""

import asyncio
import base64
import json
import threading

import httpx
import pytest
from chatlas import Chat, ChatBedrock
from chatlas.types import ContentText

from subagents import LeadAgent, Limits
from subagents.agents._local import LocalProvider
from subagents.runtime import _exchange

from ..support.model_server import Call, End, Raw, Silence, Status, Thought, Whole, delegate
from ..support.protocols import anthropic, google, responses
from ..support.stored_chat import StoredChat
from .agents import ask, look_up, steps, worker

LOOK = Call("look_up", {"key": "a"})


def restarted(server, protocol, chat, **options):
    return StoredChat(server.client(protocol, **options), [worker], chat and chat.save())


def block(index, **fields):
    """One of Anthropic's, at an index that the scripted parts do not reach."""
    start = {"type": "content_block_start", "index": index, "content_block": fields}
    return [Raw(start), Raw({"type": "content_block_stop", "index": index})]


def blocks_sent(request):
    said = (message for message in request["messages"] if message["role"] == "assistant")
    return [block for message in said for block in message["content"]]


REDACTED = {"type": "redacted_thinking", "data": "c2VhbGVk"}
SEARCH = {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {"query": "pears"}}
PAGE = {
    "type": "web_search_result",
    "url": "https://a.test",
    "title": "A",
    "encrypted_content": "x",
}
FOUND = {"type": "web_search_tool_result", "tool_use_id": "s1", "content": [PAGE]}
RUN = {"type": "server_tool_use", "id": "s2", "name": "code_execution", "input": {"code": "1"}}
RAN = {"type": "code_execution_tool_result", "tool_use_id": "s2", "content": {"stdout": "1"}}


def test_anthropics_own_blocks_go_back_as_they_came(model):
    own = [REDACTED, SEARCH, FOUND, RUN, RAN]
    events = [event for index, each in enumerate(own, 10) for event in block(index, **each)]
    model.script = {"Go": [[*events, "Done."]], "Next": "Fine."}
    chat = restarted(model, "anthropic", None)
    assert ask(chat.lead, "Go") == "Done."
    assert ask(restarted(model, "anthropic", chat).lead, "Next") == "Fine."
    assert blocks_sent(model.requests[-1]) == [*own, {"type": "text", "text": "Done."}]
    for other in ("openai-completions", "openai", "google", "bedrock"):
        assert ask(restarted(model, other, chat).lead, "Next") == "Fine."


def test_a_paused_turn_goes_on(model):
    model.script["*"] = [
        ["Looking. ", *block(10, **RUN), End("pause_turn")],
        [*block(10, **RAN), "It is 1."],
    ]
    lead = LeadAgent(model.client("anthropic"), subagents=[worker])
    assert ask(lead, "Go") == lead.get_last_turn().text == "Looking. It is 1."
    assert model.requests[1]["messages"][-1]["content"][-1] == RUN
    record = lead.delegate_sync("worker", "Task.")
    assert (record.outcome.answer, record.usage.requests) == ("Looking. It is 1.", 2)
    assert record.usage.total_tokens == sum(lead.get_last_turn().tokens) == 40


def test_pauses_end_at_the_limit(model):
    model.script["*"] = [["More. ", End("pause_turn")]]
    lead = LeadAgent(model.client("anthropic"), subagents=[worker], limits=Limits(max_requests=3))
    outcome = lead.delegate_sync("worker", "Task.").outcome
    assert (outcome.status, outcome.answer) == ("limit_reached", "More. " * 3)


def test_a_server_call_waits_beside_ours_and_goes_if_it_never_ran(model):
    model.script = {"Go": [[LOOK, *block(10, **SEARCH)], Status(401)], "Next": "Fine."}
    client = model.client("anthropic")
    client.set_tools([look_up])
    lead = LeadAgent(client)
    with pytest.raises(Exception, match="401"):
        ask(lead, "Go")
    assert SEARCH in blocks_sent(model.requests[-1])
    assert ask(lead, "Next") == "Fine."


def test_thinking_that_is_bound_to_an_earlier_prompt_costs_one_refusal(model):
    model.script = {"*": [[Thought("Hm."), delegate("worker", "Task.")], "Done."], "Task.": "Did."}
    options = {"model": anthropic.BINDS_THINKING}
    chat = restarted(model, "anthropic", None, **options)
    assert (ask(chat.lead, "One"), ask(chat.lead, "Two"), model.refusals) == ("Done.", "Done.", [])
    for _ in range(2):
        chat = restarted(model, "anthropic", chat, system_prompt="New.", **options)
        chat.lead.kwargs_chat["extra_headers"] = {"Anthropic-Beta": "other"}
        assert ask(chat.lead, "More") == "Done."
    assert len(model.refusals) == 1
    assert model.headers[-1]["anthropic-beta"].startswith("other,")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, 16_000),
        ({"max_tokens": 500}, 500),
        ({"reasoning": 20_000}, 36_000),
        ({"model": "claude-3-5-haiku"}, 4_096),
    ],
)
def test_anthropic_may_write_more_than_chatlas_asks_for(model, options, expected):
    model.script["*"] = "Done."
    lead = LeadAgent(model.client("anthropic", **options))
    assert (ask(lead, "One"), ask(lead, "Two")) == ("Done.", "Done.")
    assert [request["max_tokens"] for request in model.requests] == [expected] * 2
    assert len(model.refusals) == ("model" in options)


def test_responses_get_their_phases_and_items_back(model):
    def said(text, phase):
        return responses.message({"type": "output_text", "text": text}) | {"phase": phase}

    ran = {"type": "code_interpreter_call", "id": "ci_1", "code": "1", "status": "completed"}
    output = [said("Working. ", "commentary"), ran, said("Done.", "final_answer")]
    done = {"type": "response.completed", "response": responses.response("completed", output)}
    model.script = {"Go": [[Raw(done), Silence]], "Next": "Fine."}
    chat = restarted(model, "openai", None)
    assert ask(chat.lead, "Go") == "Working. Done."
    ask(restarted(model, "openai", chat).lead, "Next")
    _, first, second, third, _ = model.requests[-1]["input"]
    assert (first["phase"], second, third["phase"]) == ("commentary", ran, "final_answer")


def test_geminis_own_calls_and_signatures_go_back_and_nothing_runs(model):
    signature = base64.urlsafe_b64encode(google.SIGNATURE).decode()
    own = {"id": "t1", "toolType": "GOOGLE_SEARCH_WEB"}
    parts = [
        {"toolCall": own | {"args": {"queries": ["pears"]}}, "thoughtSignature": signature},
        {"toolResponse": own | {"response": {"found": 1}}},
        {"inlineData": {"mimeType": "image/png", "data": "iVBORw0KGgoA"}},
        {"text": "Done.", "thoughtSignature": signature},
    ]
    streamed = [*parts[:3], {"text": "Done."}, {"text": "", "thoughtSignature": signature}]
    model.script = {"Go": [[Raw(google.chunk([part])) for part in streamed]], "Next": "Fine."}
    chat = restarted(model, "google", None)
    assert (ask(chat.lead, "Go"), len(model.requests)) == ("Done.", 1)
    ask(restarted(model, "google", chat).lead, "Next")
    sent = model.requests[-1]["contents"][1]["parts"]
    assert [
        {k: google.camel(v) if isinstance(v, dict) else v for k, v in p.items()} for p in sent
    ] == parts
    for other in ("openai-completions", "openai", "anthropic", "bedrock"):
        assert ask(restarted(model, other, chat).lead, "Next") == "Fine."


@pytest.mark.parametrize(
    ("quota", "delay", "waits"),
    [("PerMinute", "45.8s", [45.8]), ("PerDay", "9s", []), ("", "900s", [])],
)
def test_gemini_says_how_long_to_wait(model, monkeypatch, quota, delay, waits):
    details = [
        {
            "@type": "type.googleapis.com/google.rpc.QuotaFailure",
            "violations": [{"quotaId": f"Requests{quota}"}],
        },
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay},
    ]
    busy = google.error(429, "Quota exceeded.")
    busy["error"]["details"] = details
    turns, asked = [Whole(busy, status=429), "Done."], []
    model.script["Task."] = [lambda _: turns.pop(0)]

    async def note(seconds):
        asked.append(seconds)

    monkeypatch.setattr(_exchange, "sleep", note)
    lead = LeadAgent(model.client("google"), subagents=[worker])
    status = lead.delegate_sync("worker", "Task.").outcome.status
    assert (asked, status) == (waits, "completed" if waits else "failed")


@pytest.mark.parametrize(("given", "seconds"), [({}, 600), ({"timeout": 30}, 30)])
def test_bedrock_waits_longer_than_httpx_would(model, given, seconds):
    class Noting(httpx.AsyncHTTPTransport):
        async def handle_async_request(self, request):
            timeouts.append(request.extensions["timeout"]["read"])
            return await super().handle_async_request(request)

    timeouts, model.script["Go"] = [], "Done."
    kwargs = {"api_key": "test", "transport": Noting(), **given}
    client = ChatBedrock(model="m", aws_region="us-east-1", base_url=model.root, kwargs=kwargs)
    model.clients.append(client)
    assert (ask(LeadAgent(client), "Go"), timeouts) == ("Done.", [seconds])


def test_bedrocks_redacted_reasoning_goes_back_and_its_calls_need_no_tools_later(model):
    sealed = {"reasoningContent": {"redactedContent": "//5zZWFsZWQ="}}
    event = Raw({"contentBlockDelta": {"contentBlockIndex": -1, "delta": sealed}})
    model.script = {"Go": [[event, delegate("worker", "Task.")], "Done."], "*": "Fine."}
    chat = restarted(model, "bedrock", None)
    ask(chat.lead, "Go")
    assert ask(StoredChat(model.client("bedrock"), [], chat.save()).lead, "Next") == "Fine."
    assert blocks_sent(model.requests[-1])[0] == sealed


def test_whole_answers_with_reasoning_and_calls(model):
    thinking = {"type": "thinking", "thinking": "Hm.", "signature": anthropic.SIGNATURE}
    reasoning = {"reasoningText": {"text": "Hm.", "signature": anthropic.SIGNATURE}}
    summary = [{"type": "summary_text", "text": "Hm."}]
    name, given = LOOK.name, LOOK.arguments
    signature = base64.b64encode(google.SIGNATURE).decode()
    bodies = {
        "anthropic": anthropic.whole("")
        | {"content": [thinking, {"type": "tool_use", "id": "t", "name": name, "input": given}]},
        "openai": responses.response(
            "completed",
            [
                {"type": "reasoning", "summary": summary, "encrypted_content": responses.ENCRYPTED},
                {
                    "type": "function_call",
                    "call_id": "t",
                    "name": name,
                    "arguments": json.dumps(given),
                },
            ],
        ),
        "google": google.chunk(
            [
                {"text": "Hm.", "thought": True},
                {"functionCall": {"name": name, "args": given}, "thoughtSignature": signature},
            ],
            finishReason="STOP",
        ),
        "bedrock": {
            "stopReason": "tool_use",
            "output": {
                "message": {
                    "content": [
                        {"reasoningContent": reasoning},
                        {"toolUse": {"toolUseId": "t", "name": name, "input": given}},
                    ]
                }
            },
        },
    }
    for protocol, body in bodies.items():
        client = model.client(protocol)
        client.kwargs_chat["stream"] = False
        model.script["Task."] = [Whole(body), "Did."]
        record = LeadAgent(client, subagents=[worker]).delegate_sync("worker", "Task.")
        assert steps(record) == [("thinking", "Hm."), (name, "found-a"), ("message", "Did.")]
        assert "Hm." in json.dumps(model.requests[-1])


async def test_a_provider_that_blocks_does_so_off_the_loop():
    """As Snowflake's does, while it waits for the response and for each event."""

    class Blocking(LocalProvider):
        def respond(self, request):
            threads.append(threading.current_thread())
            return [ContentText(text="Done.")]

    threads = []
    lead = LeadAgent(Chat(Blocking(name="Snowflake", model="m")))
    assert (await asyncio.wait_for(lead.chat_async("Go", echo="none"), 30)).content == "Done."
    assert threads != [threading.current_thread()]
    assert len(threads) == 1
