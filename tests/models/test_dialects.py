"""The streams that real servers send, for the lead and for subagents."""

import json

import pytest
from chatlas import ChatDeepSeek, ChatMistral
from hypothesis import given, settings, strategies as st
from pydantic import BaseModel

from subagents import LeadAgent, Subagent

from ..support.model_server import Call, End, Raw, Silence, Thought, Whole, delegate, echo
from ..support.protocols import WITH_AN_SDK
from ..support.protocols.completions import chunk, delta
from ..support.stored_chat import StoredChat
from .agents import SERVERS, ask, client_of, image, look_up, steps, worker


def deltas(*fields):
    return [Raw(delta(each)) for each in fields]


def piece(arguments=None, name=None, **fields):
    return {"tool_calls": [{**fields, "function": {"name": name, "arguments": arguments}}]}


@pytest.mark.parametrize("server", SERVERS)
def test_a_conversation_goes_on_after_a_restart(model, server):
    both = [Call("look_up", {"key": "a"}), Call("look_up", {"key": "b"})]
    model.script = {
        "Go": [
            [Thought("Hm."), "On it. ", delegate("worker", "Task.")],
            [Thought("So."), "-", "4"],
        ],
        "Task.": [[Thought("Two keys."), *both], echo],
        "More": [[delegate("worker", "Task.")] * 2, "Again."],
    }
    first = StoredChat(client_of(model, server), [worker])
    assert ask(first.lead, "Go") == "On it. \n\n-4"
    assert first.lead.get_last_turn().text == "-4"
    assert steps(*first.lead.get_delegations()) == [
        ("thinking", "Two keys."),
        *(("look_up", f"found-{key}") for key in "ab"),
        ("message", "found-a | found-b"),
    ]

    second = StoredChat(client_of(model, server), [worker], first.save())
    assert ask(second.lead, "More") == "Again."
    assert [record.outcome.status for record in second.lead.get_delegations()] == ["completed"] * 2
    assert len(model.refusals) == (server == "groq")


TEXT = st.text(st.sampled_from("a1- \n<>/é😀\u2028"), max_size=12)


def cut(draw, text):
    places = sorted(draw(st.sets(st.integers(1, max(1, len(text) - 1)), max_size=6)))
    pieces = [text[a:b] for a, b in zip([0, *places], [*places, None], strict=True)]
    return [piece for piece in pieces if piece]


@pytest.mark.parametrize("server", SERVERS)
@settings(max_examples=8)
@given(st.data(), TEXT, TEXT, st.sampled_from([None, 1, 7, 100]))
def test_however_a_reply_is_cut_the_record_is_the_same(model, server, data, said, key, size):
    said = f"1{said}"
    lead = LeadAgent(client_of(model, server), subagents=[worker])
    model.bytes_at_a_time = size
    model.script["Task."] = [
        [Thought("Hm."), *cut(data.draw, said), Call("look_up", {"key": key})],
        cut(data.draw, said * 2),
    ]
    record = lead.delegate_sync("worker", "Task.")
    assert record.outcome.answer == said * 2
    called = ("look_up", f"found-{key}")
    assert steps(record) == [("thinking", "Hm."), ("message", said), called, ("message", said * 2)]
    assert record.usage.total_tokens == 40


TAGGED = [
    ("<think>Hm.</think>\n\n-4", "Hm.", "-4"),
    ("\n<think>a < b</think>a <b>", "a < b", "a <b>"),
    ("Hm, well.\n</think>\n\n4", "Hm, well.\n", "4"),
    ("<think></think>4 </thin", "", "4 </thin"),
    ('{"text": "Done.</think>Hi"}', "", '{"text": "Done.</think>Hi"}'),
    ("<thin air", "", "<thin air"),
    ("Close it with `</think>`.", "", "Close it with `</think>`."),
    ("Use <think>x</think>, then </think>", "", "Use <think>x</think>, then </think>"),
]


@pytest.mark.parametrize("name", ["any", "deepseek-r1"])
@pytest.mark.parametrize(("text", "reasoning", "answer"), TAGGED)
@settings(max_examples=8)
@given(st.data())
def test_reasoning_in_tags_however_it_is_cut(model, name, text, reasoning, answer, data):
    model.script["Task."] = [cut(data.draw, text)]
    lead = LeadAgent(model.client("openai-completions", model=name), subagents=[worker])
    record = lead.delegate_sync("worker", "Task.")
    thought = [("thinking", reasoning)] if reasoning else []
    assert (steps(record), record.outcome.answer) == ([*thought, ("message", answer)], answer)


@pytest.mark.parametrize(
    "text",
    [
        "R1 ends it with **</think>** and answers.",
        "Cut it here:\n</think>\nDone.",
        "<think> opens it.",
    ],
)
def test_an_answer_that_speaks_of_a_tag_is_whole(client, model, text):
    model.script["Task."] = text
    assert (
        LeadAgent(client, subagents=[worker]).delegate_sync("worker", "Task.").outcome.answer
        == text
    )


def test_a_model_that_opens_in_thought_may_end_it_with_a_quote(model):
    model.script["Go"] = 'I should say "Hi"</think>Hi'
    assert ask(LeadAgent(model.client("openai-completions", model="deepseek-r1")), "Go") == "Hi"


def test_once_an_opener_was_missing_the_lead_streams_no_more_reasoning(client, model):
    model.script = {"One": [["Hm.", "</think>", "1"]], "Two": [["So.", "</think>", "2"]], "*": "3"}
    first = StoredChat(client, [])
    assert (ask(first.lead, "One"), first.lead.get_last_turn().text) == ("Hm.\n\n1", "1")
    lead = StoredChat(client, [], first.save()).lead
    assert (ask(lead, "Two"), ask(lead, "Three")) == ("2", "3")


@pytest.mark.parametrize(
    ("parts", "answer"),
    [
        (deltas({"reasoning_content": "Hm.", "content": "Yes"}), "Yes"),
        (deltas({"reasoning_content": "Hm.", "reasoning": "Hm."}, {"content": "Yes"}), "Yes"),
        ([Thought("Hm."), "\ud83d", "\ude00"], "😀"),
        ([Thought("Hm."), Raw(b": OPENROUTER PROCESSING\n\n"), "Yes"], "Yes"),
        ([Thought("Hm."), Raw(b'data:{"choices":\r\ndata: [{"delta":{"content":"a"}}]}\r\n')], "a"),
        ([Thought("Hm."), "a", Raw(chunk(choices=[{"index": 1, "delta": {"content": "b"}}]))], "a"),
    ],
)
def test_odd_streams_of_text(client, model, parts, answer):
    model.script["*"] = [parts]
    lead = LeadAgent(client, subagents=[worker])
    assert ask(lead, "Go") == answer
    assert steps(lead.delegate_sync("worker", "Go")) == [("thinking", "Hm."), ("message", answer)]


A, B = '{"key": "a"}', '{"key": "b"}'


@pytest.mark.parametrize(
    ("fields", "keys"),
    [
        ([piece(A[:4], "look_up", id="x"), piece(A[4:]), piece(B, "look_up", id="y")], "ab"),
        ([piece(A, "look_up", index=0), piece(B, "look_up", index=0)], "ab"),
        ([piece(A, "look_up", index=0), piece(A, "look_up", index=0)], "aa"),
        ([piece(A, "look_up", id="x", index=0), piece(B, "look_up", id="x", index=1)], "ab"),
        ([piece(A, "look_up", id="x", index=0), piece(B, "look_up", id="x", index=0)], "ab"),
        ([piece(A, "look_up", id="x", index=0)] * 2, "a"),
        ([piece(part, "look_up", id="x", index=0) for part in (A[:4], A[4:], "")], "a"),
        ([piece(A[:4], "look_up", id="x", index=0), piece(A[4:], id="y", index=0)], "a"),
        ([piece("{}", "look_up", id="x", index=0), piece(A, index=0)], "a"),
        ([piece("", "look", id="x", index=0), piece("", "_up", index=0), piece(A, index=0)], "a"),
        ([piece({"key": "a"}, "look_up", id="x", index=0)], "a"),
        ([{"function_call": {"name": "look_up", "arguments": A}}], "a"),
        (
            [
                *(piece("", "look_up", id=f"x{n}", index=n) for n in (0, 1)),
                *(piece(text, index=n) for n, text in ((1, B[:4]), (0, A), (1, B[4:]))),
            ],
            "ab",
        ),
    ],
)
def test_every_call_runs_once(client, model, fields, keys):
    model.script["Task."] = [deltas(*fields), echo]
    record = LeadAgent(client, subagents=[worker]).delegate_sync("worker", "Task.")
    assert record.outcome.answer == " | ".join(f"found-{key}" for key in keys)


@pytest.mark.parametrize("server", SERVERS)
@pytest.mark.parametrize("call", [Call("look up<|x|>", {}), Call("", {}), Call("look_up", "[1]")])
def test_a_call_that_its_own_server_would_refuse_does_not_spoil_the_chat(model, server, call):
    if server == "google" and call.arguments == "[1]":
        call = Call("look_up", {"key": 1})  # Its server has read the arguments itself.
    model.script["Task."] = [[call], echo]
    record = LeadAgent(client_of(model, server), subagents=[worker]).delegate_sync(
        "worker", "Task."
    )
    assert record.outcome.answer.startswith("Tool call failed")


def test_a_long_number_keeps_its_digits(client, model):
    def double(n: int) -> int:
        """Doubles."""
        return n * 2

    model.script["Go"] = [Call("double", {"n": 10**25 + 1}), echo]
    lead = LeadAgent(client, subagents=[Subagent("a", "Doubles.", tools=[double])])
    assert lead.delegate_sync("a", "Go").outcome.answer == str(2 * 10**25 + 2)


COUNTED = {"prompt_tokens": 1, "completion_tokens": 1}


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ([Raw(delta({"content": "!"}) | {"usage": COUNTED}), Silence], "ended before"),
        ([Raw(b'data: {"choices": [{"del'), Silence], "ended before"),
        ([Raw(b"data: upstream timed out\n\n")], "not JSON"),
        ([Raw({"object": "error", "message": "Engine died.", "code": 500})], "Engine died."),
        ([Raw(b'error: {"code": 500, "message": "No slot."}\n\n')], "No slot."),
        ([Raw(chunk(choices=[{"error": {"message": "Upstream."}}]))], "Upstream."),
        ([End("abort")], "abort"),
        ([Raw(delta({}, "length"))], "max_tokens"),
    ],
)
def test_a_stream_that_breaks_off_is_no_answer(client, model, parts, cause):
    model.script["Task."] = [["Half <", *parts]]
    outcome = LeadAgent(client, subagents=[worker]).delegate_sync("worker", "Task.").outcome
    assert outcome.status != "completed"
    assert outcome.answer.startswith("Half <")
    assert cause in outcome.error


def whole(**message):
    return Whole({"choices": [{"message": message, "finish_reason": "stop"}], "usage": COUNTED})


def test_a_server_that_does_not_stream(client, model):
    calls = [{"function": {"name": "look_up", "arguments": text}} for text in (A, B)]
    model.script["Task."] = [whole(tool_calls=calls), whole(content="<think>Hm.</think>Both.")]
    record = LeadAgent(client, subagents=[worker]).delegate_sync("worker", "Task.")
    called = [("look_up", f"found-{key}") for key in "ab"]
    assert steps(record) == [*called, ("thinking", "Hm."), ("message", "Both.")]


@pytest.mark.parametrize("server", SERVERS)
def test_streaming_can_be_switched_off(model, server):
    client = client_of(model, server)
    client.kwargs_chat["stream"] = False
    model.script["*"] = "Whole."
    lead = LeadAgent(client, subagents=[worker])
    assert ask(lead, "Go") == "Whole."
    assert steps(lead.delegate_sync("worker", "Task.")) == [("message", "Whole.")]
    assert not any(request.get("stream") for request in model.requests)


class Sum(BaseModel):
    total: int


@pytest.mark.parametrize(
    "content", ['<think>Hm.</think>{"total": 4}', [{"type": "text", "text": '{"total": 4}'}]]
)
def test_structured_output_is_read_in_the_same_way(client, model, content):
    model.script["Go"] = [whole(content=content)]
    assert LeadAgent(client).chat_structured("Go", data_model=Sum) == Sum(total=4)


def test_a_page_in_place_of_a_model_is_named(client, model):
    model.script["Go"] = [[Whole("<html>Sign in</html>")]]
    with pytest.raises(Exception, match=r"Is the URL right.*Sign in"):
        ask(LeadAgent(client), "Go")


@pytest.mark.parametrize("first", SERVERS)
def test_a_chat_moves_to_a_server_with_other_needs(model, first):
    model.script["*"] = [[Thought("Hm."), delegate("worker", "Task.")], "Done."]
    model.script["Task."] = "Did."
    chat = StoredChat(client_of(model, first), [worker])
    ask(chat.lead, "One")
    mistral = ChatMistral(base_url=model.url, api_key="test", model="mistral")
    model.clients.append(mistral)
    moved = StoredChat(mistral, [worker], chat.save())
    assert ask(moved.lead, "Two") == "Done."
    calls = [c for m in model.requests[-1]["messages"] for c in m.get("tool_calls", ())]
    assert [len(call["id"]) for call in calls] == [9, 9]

    moved = StoredChat(client_of(model, "deepseek"), [worker], moved.save())
    assert (ask(moved.lead, "Three"), ask(moved.lead, "Four")) == ("Done.", "Done.")
    assert len(model.refusals) == 1


def test_an_image_that_chatlas_would_drop_is_refused(model):
    client = ChatDeepSeek(base_url=model.url, api_key="test", model="deepseek")
    model.clients.append(client)
    model.script["*"] = "Fine."
    lead = LeadAgent(client)
    with pytest.raises(Exception, match="does not support images"):
        ask(lead, "See", image())
    assert ask(lead, "Next") == "Fine."


def test_a_provider_with_code_of_its_own_still_runs_it(client, model):
    class Counting(type(client.provider)):
        async def chat_perform_async(self, **request):
            seen.append(request["turns"][0].text)
            return await super().chat_perform_async(**request)

    seen, client.provider.__class__ = [], Counting
    client.set_tools([look_up])
    model.script["Go"] = [Call("look_up", {"key": "a"}), ["1", "1", "0"]]
    lead = LeadAgent(client)
    assert (ask(lead, "Go"), lead.get_last_turn().text, seen) == ("110", "110", ["Go", "Go"])
    assert "found-a" in json.dumps(model.requests[-1])


@pytest.mark.parametrize("protocol", WITH_AN_SDK)
def test_and_its_requests_are_still_mended_and_its_broken_stream_is_no_answer(model, protocol):
    client = model.client(protocol)

    class Wrapped(type(client.provider)):
        async def chat_perform_async(self, **request):
            return await super().chat_perform_async(**request)

    client.provider.__class__ = Wrapped
    model.script = {"Go": [delegate("worker", "Task."), echo], "Task.": [["Half an", Silence]]}
    said = ask(LeadAgent(client, subagents=[worker]), "Go")
    assert "stream ended before its answer did" in said


def test_a_call_with_no_arguments_is_not_fused_with_the_next(client, model):
    def now() -> str:
        """Tells the time."""
        return "noon"

    calls = [piece("", "now", index=0), piece(A, "look_up", index=0)]
    model.script["Go"] = [deltas(*calls), echo]
    client.set_tools([now, look_up])
    assert ask(LeadAgent(client), "Go") == "noon | found-a"
