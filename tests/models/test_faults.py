"""What one request makes of each way in which the main APIs fail or stop early."""

import asyncio
import socket

import pytest
from chatlas import AssistantTurn, ContentToolRequest, Tool, UserTurn

from subagents._errors import LimitReached, Refusal
from subagents.models._faults import Transient, cut_off, is_busy
from subagents.models._model import Model
from subagents.testing import ScriptedChat

from ..support.model_server import Call, Decline, Drop, End, Silence, Status, Tokens
from ..support.protocols import PROTOCOLS, WITH_AN_SDK

HALF_A_CALL = Call("look_up", '{"key": "a')


def look_up(key: str) -> str:
    """Finds a value."""


@pytest.fixture(params=PROTOCOLS)
def protocol(request):
    return request.param


@pytest.fixture
def client(model, protocol):
    return model.client(protocol)


async def request(client, chunks=None):
    emit = ([] if chunks is None else chunks).append
    return await Model.of(client).request(None, [UserTurn("Go")], [Tool.from_func(look_up)], emit)


@pytest.fixture
def answer(client, model):
    async def scripted(*parts, chunks=None):
        model.script["Go"] = [list(parts)]
        return await request(client, chunks)

    return scripted


async def fault_of(work):
    (fault,) = await asyncio.gather(work, return_exceptions=True)
    assert isinstance(fault, Exception)
    return fault


@pytest.mark.parametrize(
    ("part", "cause"),
    [
        (Drop, "Error"),
        (Silence, "ended before its answer did"),
        (Status(500, "Broken."), "Broken."),
        (Status(503, "Overloaded."), "Overloaded."),
        (Status(429, "Slow down."), "Slow down."),
        (HALF_A_CALL, "invalid JSON"),
    ],
)
async def test_a_stream_that_goes_wrong_is_worth_another_try(answer, model, part, cause):
    chunks = []
    with pytest.raises(Transient, match=cause):
        await answer("So far, ", part, chunks=chunks)
    assert (chunks, len(model.requests)) == (["So far, "], 1)
    assert (await answer("Whole.")).text == "Whole."


@pytest.mark.parametrize(
    "parts", [[Drop], [Silence], [Call("look_up", {"key": "a"}), Silence], [HALF_A_CALL, Silence]]
)
async def test_so_is_a_stream_that_ends_with_no_text(answer, parts):
    with pytest.raises(Transient):
        await answer(*parts)


async def test_an_error_event_that_blames_the_request_is_final(answer):
    fault = await fault_of(answer("So far, ", Status(400, "Bad prompt.")))
    assert not isinstance(fault, Transient)
    assert "Bad prompt." in str(fault)


async def test_the_cause_is_masked(answer):
    with pytest.raises(Transient, match=r"password=\[masked\]"):
        await answer("So far, ", Status(500, "Failed with password=hunter2! there"))


async def test_google_and_bedrock_leave_a_busy_status_to_us(answer, model, protocol):
    codes = [400, 401, 403, 404, 429, 500, 503]
    faults = {code: await fault_of(answer(Status(code, "No."))) for code in codes}
    assert all("No." in str(fault) for fault in faults.values())
    transient = [code for code, fault in faults.items() if isinstance(fault, Transient)]
    assert transient == ([429, 500, 503] if protocol in ("google", "bedrock") else [])
    assert len(model.requests) == len(codes)


async def test_google_and_bedrock_leave_a_refused_connection_to_us(protocol):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        root = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        async with PROTOCOLS[protocol].client(root, 0, model="m", api_key="test") as client:
            fault = await fault_of(request(client))
    assert "Connect" in f"{type(fault).__name__} {fault}"
    assert isinstance(fault, Transient) == (protocol in ("google", "bedrock"))


@pytest.mark.parametrize("protocol", WITH_AN_SDK)
async def test_what_the_sdk_has_retried_is_final_but_its_broken_stream_is_not(model, protocol):
    client = model.client(protocol, retries=1)
    model.script["Go"] = [Status(503)]
    assert not isinstance(await fault_of(request(client)), Transient)
    assert len(model.requests) == 2
    model.script["Go"] = [["So far, ", Drop]]
    assert isinstance(await fault_of(request(client)), Transient)
    assert len(model.requests) == 3


@pytest.mark.parametrize("protocol", ["google"])
async def test_googles_retries_can_be_set_in_the_config(client, answer, model):
    retries = {"attempts": 2, "initial_delay": 0.001, "jitter": 0.001}
    client.kwargs_chat = {"config": {"http_options": {"retry_options": retries}}}
    assert not isinstance(await fault_of(answer(Status(503))), Transient)
    assert len(model.requests) == 2


@pytest.mark.parametrize("protocol", ["openai-completions", "openai", "anthropic"])
@pytest.mark.parametrize("tokens", [Tokens(), None])
async def test_a_stream_that_closes_properly_needs_no_finish_reason(answer, tokens):
    turn = await answer("Whole.", End(None, tokens))
    assert (turn.text, turn.finish_reason, cut_off(turn)) == ("Whole.", None, None)


async def test_another_kind_of_provider_needs_no_finish_reason_and_keeps_its_errors():
    assert cut_off(await request(ScriptedChat({"Go": "Whole."}))) is None
    with pytest.raises(ConnectionError):
        await request(ScriptedChat({"Go": ConnectionError()}))


async def test_an_answer_or_a_call_is_not_cut_off(answer):
    turns = [await answer("Whole."), await answer(Call("look_up", {"key": "a"}))]
    assert [cut_off(turn) for turn in turns] == [None, None]


@pytest.mark.parametrize("parts", [[], [HALF_A_CALL]])
async def test_max_tokens_is_a_limit_that_keeps_the_text_and_the_usage(answer, parts):
    turn = await answer("So far, ", *parts, End("max_tokens"))
    assert (turn.text, turn.tokens, turn.finish_reason) == ("So far, ", (15, 5, 0), "max_tokens")
    assert not any(isinstance(content, ContentToolRequest) for content in turn.contents)
    assert isinstance(cut_off(turn), LimitReached)
    assert "max_tokens" in str(cut_off(turn))


@pytest.mark.parametrize(
    ("protocol", "reason", "kind", "words"),
    [
        *((protocol, "content_filter", Refusal, "content filter") for protocol in PROTOCOLS),
        ("google", "blocked_prompt", Refusal, "content filter"),
        ("anthropic", "context_window", LimitReached, "context is full"),
        ("openai-completions", "model_length", LimitReached, "context is full"),
        ("openai-completions", "insufficient_system_resource", Refusal, "system_resource"),
        ("openai", "max_messages", Refusal, "max_messages"),
        ("bedrock", "context_window", LimitReached, "context is full"),
        ("google", "LANGUAGE", Refusal, "LANGUAGE"),
    ],
)
async def test_other_early_endings_say_why(answer, reason, kind, words):
    turn = await answer(End(reason))
    assert (turn.text, type(cut_off(turn))) == ("", kind)
    assert words in str(cut_off(turn))


async def test_the_models_own_refusal_is_shown_and_is_not_an_answer(answer):
    chunks = []
    turn = await answer(Decline("I cannot help."), chunks=chunks)
    assert (chunks, turn.text) == (["I cannot help."], "I cannot help.")
    assert type(cut_off(turn)) is Refusal


@pytest.mark.parametrize("reason", ["", "eos", "STOP", "function_call", "stop_sequence"])
def test_other_words_for_a_whole_answer(reason):
    assert cut_off(AssistantTurn("Whole.", finish_reason=reason)) is None


def test_a_status_in_an_error_event_counts_for_more_than_its_type():
    assert [is_busy(502), is_busy("429"), is_busy(401, "api_error")] == [True, True, False]
