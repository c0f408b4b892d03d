"""No refusal ends a conversation: what the model sees is shortened, and the turns stay whole."""

import asyncio
import json
import re
from itertools import pairwise

import pytest
from chatlas import content_image_url
from chatlas.types import ContentText

from subagents import LeadAgent, Subagent
from subagents.models._faults import Objection, objection_in

from ..support.model_server import (
    Call,
    End,
    Prompt,
    Raw,
    Silence,
    Status,
    Thought,
    delegate,
    echo,
    text_of,
)
from ..support.protocols import PROTOCOLS, WITH_AN_SDK
from ..support.stored_chat import StoredChat, turns_as_json
from .agents import ask, client_of, image, worker

NOTE = "outgrown the model's context"
CONTEXT = 20_000
on_each_server = pytest.mark.parametrize("server", [*PROTOCOLS, "vllm", "llamacpp"])


def page(number: int, size: int = 3_000) -> str:
    """Reads a page."""
    return f"page {number} ".ljust(size, "x") + " end"


def with_pages(model, server):
    client = client_of(model, server)
    client.set_tools([page])
    model.context_chars = CONTEXT
    return client


@on_each_server
def test_a_conversation_of_three_times_the_context_goes_on(model, server):
    model.script["*"] = lambda asked: [[Thought("Hm."), Call("page", {"number": 1})], asked * 150]
    chat, replies = StoredChat(with_pages(model, server), []), []
    for number in range(18):
        replies.append(ask(chat.lead, f"Q{number:02d}. "))
        if number % 5 == 4:
            chat = StoredChat(with_pages(model, server), [], chat.save())
    assert all(reply.endswith(f"Q{n:02d}. " * 150) for n, reply in enumerate(replies))
    assert "".join(replies).count(NOTE) == 1

    stored = json.dumps(turns_as_json(chat.lead))
    assert (stored.count(page(1)), len(stored) > 3 * CONTEXT) == (18, True)
    last = json.dumps(model.requests[-1])
    assert ("Q00" in last, "Q16" in last, page(1) in last) == (False, True, True)
    assert "earlier turns are left out" in last
    assert NOTE not in json.dumps(model.requests)
    assert len(model.refusals) < 9


def test_old_results_go_before_old_messages_and_can_still_be_read(model):
    def read_on(_):
        reference = re.search(r"reference=(\w+)", json.dumps(model.requests[-1]))[1]
        return Call("read_result", {"reference": reference, "offset": 2_990})

    model.script = {"*": [Call("page", {"number": 1}), "Read."], "Again": [read_on, echo]}
    lead = LeadAgent(with_pages(model, "openai-completions"))
    for number in range(7):
        ask(lead, f"Q{number}")
    last = json.dumps(model.requests[-1])
    assert ("Q0" in last, "A preview of 3,004 characters" in last) == (True, True)
    assert ask(lead, "Again") == "xxxxxxxxxx end\n\n[That is the end.]"


@on_each_server
def test_one_result_larger_than_the_context_is_read_in_pieces(model, server):
    def go_on(results):
        if not (offset := re.search(r"offset=(\d+)", results[-1])):
            return "Read it all."
        references.extend(re.findall(r"reference=(\w+)", results[-1]))
        return Call("read_result", {"reference": references[0], "offset": int(offset[1])})

    references = []
    model.script = {"Go": [Call("page", {"number": 1, "size": 30_000}), go_on], "*": "Hello."}
    lead = LeadAgent(with_pages(model, server))
    ask(lead, "Earlier")
    assert ask(lead, "Go").endswith("Read it all.")
    assert " end" in model.conversations[-1][-1]["content"]
    assert "Earlier" in json.dumps(model.requests[2])
    assert ask(lead, "Next") == "Hello."


@on_each_server
def test_a_subagent_keeps_its_task_and_its_record_is_whole(model, server):
    turns = [*([f"Step {n}. " * 300, Call("page", {"number": n})] for n in range(12)), "Read."]
    model.script[Prompt("Read well.")] = [lambda _: turns.pop(0)]
    reader = Subagent("reader", "Reads.", prompt="Read well.", tools=[page])
    lead = LeadAgent(with_pages(model, server), subagents=[reader])
    record = lead.delegate_sync("reader", "Read the book.")
    assert (record.outcome.answer, record.usage.requests) == ("Read.", 13)
    results = [entry.result for entry in record.transcript if entry.kind == "tool_call"]
    assert results == [page(n) for n in range(12)]
    (notice,) = [entry for entry in record.transcript if getattr(entry, "notice", None)]
    assert NOTE in notice.text
    last = json.dumps(model.requests[-1])
    assert ("Read the book." in last, "Step 0." in last, "Step 11." in last) == (True, False, True)


@on_each_server
def test_a_message_that_can_never_fit_is_one_error_and_costs_no_history(model, server):
    model.script["*"] = "Fine."
    chat = StoredChat(with_pages(model, server), [])
    ask(chat.lead, "Remember pears.")
    with pytest.raises(Exception, match="The message is too long for the model's context"):
        ask(chat.lead, "word " * CONTEXT)
    refused = len(model.refusals)
    assert ask(StoredChat(with_pages(model, server), [], chat.save()).lead, "Next") == "Fine."
    assert ("pears" in json.dumps(model.requests[-1]), len(model.refusals)) == (True, refused)


def test_instructions_that_can_never_fit_are_named(model):
    client = with_pages(model, "openai-completions")
    client.system_prompt = "Be good. " * CONTEXT
    with pytest.raises(Exception, match="too little room beside the instructions"):
        ask(LeadAgent(client), "Hello")


@pytest.mark.parametrize(
    ("protocol", "event"),
    [
        (
            "openai",
            {"type": "error", "error": {"code": "context_length_exceeded", "message": "No."}},
        ),
        ("bedrock", {"validationException": {"message": "Input is too long for requested model."}}),
    ],
)
def test_an_overflow_inside_a_stream(model, protocol, event):
    turns = ["Long. " * 500, [Raw(event), Silence], "Short."]
    model.script["*"] = [lambda _: turns.pop(0)]
    lead = LeadAgent(model.client(protocol))
    ask(lead, "One")
    assert ask(lead, "Two").endswith("Short.")
    assert "Long." not in json.dumps(model.requests[-1])


def test_a_larger_model_sees_it_all_again_and_early_turns_can_be_dropped(model):
    model.script["*"] = lambda asked: asked * 1_000
    lead = LeadAgent(with_pages(model, "openai-completions"))
    for number in range(8):
        ask(lead, f"Q{number}. ")
    shown = model.requests[-1]["messages"]
    lead.set_turns(lead.get_turns()[2:])
    model.context_chars *= 10
    ask(lead, "a")
    assert model.requests[-1]["messages"][1 : len(shown)] == shown[1:]
    lead.model = "larger"
    ask(lead, "b")
    assert "Q1" in json.dumps(model.requests[-1])


@on_each_server
def test_a_refused_image_is_one_error_and_the_next_message_works(model, server):
    model.script["*"], model.takes_images = "Fine.", False
    chat = StoredChat(client_of(model, server), [worker])
    with pytest.raises(Exception, match="The model refused the attachment"):
        ask(chat.lead, "See", image())
    lead = StoredChat(client_of(model, server), [worker], chat.save()).lead
    assert (ask(lead, "Next"), len(model.refusals)) == ("Fine.", 1)
    assert "since your provider refused it: image/png" in json.dumps(model.requests[-1])
    assert lead.get_turns()[0].contents[1] == image()


def test_a_refusal_with_no_cause_and_a_file_that_chatlas_will_not_send(model):
    model.script = {"See": [Status(400, "Request contains an invalid argument.")], "*": "Fine."}
    lead = LeadAgent(model.client("google"))
    with pytest.raises(Exception, match=r"a message that had an attachment.*invalid argument"):
        ask(lead, "See", image())
    with pytest.raises(Exception, match=r"refused the attachment.*Remote images"):
        ask(lead, "And", content_image_url("http://127.0.0.1:0/a.png"))
    assert ask(lead, "Next") == "Fine."


def test_another_fault_does_not_cost_an_image(client, model):
    model.script = {"See": "Seen.", "Bad": [Status(400, "Unknown parameter.")], "*": "Fine."}
    lead = LeadAgent(client)
    ask(lead, "See", image())
    with pytest.raises(Exception, match=r"^Error code: 400"):
        ask(lead, "Bad")
    ask(lead, "Next")
    assert "image_url" in json.dumps(model.requests[-1])


@on_each_server
def test_an_earlier_image_or_a_tools_does_not_stop_a_model_that_takes_none(model, server):
    def draw() -> object:
        """Draws."""
        return ["A dot.", image()]

    model.script = {"Draw.": [Call("draw", {}), echo], "*": "Fine."}
    lead = LeadAgent(client_of(model, server), subagents=[Subagent("a", "Draws.", tools=[draw])])
    ask(lead, "See", image())
    model.takes_images = False
    assert (
        ask(lead, "Next")
        == "*(The model refused an image or a file, and goes on without it.)*\n\nFine."
    )
    assert ask(lead, "Next") == "Fine."
    record = lead.delegate_sync("a", "Draw.")
    assert record.outcome.answer.startswith("A dot.\n[A file is left out here")
    assert record.transcript[1].files[0].data == image().data


def test_a_refused_image_can_still_go_to_a_subagent_that_sees(client, model):
    seer = Subagent("seer", "Sees.", model=model.client("anthropic"))
    lead, model.takes_images = LeadAgent(client, subagents=[seer]), False
    with pytest.raises(Exception, match="refused the attachment"):
        ask(lead, "See", image())
    model.takes_images = True
    model.script = {
        "Pass": [delegate("seer", "Look.", attachments=[1]), "Done."],
        "Look.": "A dot.",
    }
    ask(lead, "Pass")
    assert "[Attachment 1: image]" in json.dumps(model.asked("Pass")[0])
    assert image().data in json.dumps(model.asked("Look."))


def test_reasoning_that_the_server_can_no_longer_read_is_left_out(model):
    def answer(_):
        is_sent = "encrypted-reasoning" in json.dumps(model.requests[-1])
        return Status(400, "invalid_encrypted_content") if is_sent else "Fine."

    model.script = {"Go": [[Thought("Hm."), "Done."]], "*": [answer]}
    lead = LeadAgent(client_of(model, "openai"))
    ask(lead, "Go")
    assert (ask(lead, "Next"), ask(lead, "More"), len(model.requests)) == ("Fine.", "Fine.", 4)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        *(
            (words, Objection.TOO_LONG)
            for words in (
                "This model's maximum prompt length is 131072 but the request contains 537812",
                "Please reduce the length of the messages or completion",
                "the request exceeds the available context size, try increasing it",
                "tokens to keep from the initial prompt is greater than the context length",
                "prompt token count of 70000 exceeds the limit of 64000",
                "invalid params, context window exceeds limit",
                "Your request exceeded model token limit: 262144",
                "input length and `max_tokens` exceed context limit: 190000 + 16000 > 200000",
                "Prompt contains 40000 tokens, too large for model with 32768 maximum",
            )
        ),
        ("Unsupported MIME type: application/zip", Objection.FILE),
        ("invalid_image_format", Objection.FILE),
        ("No endpoints found that support image input", Objection.FILE),
        ("context deadline exceeded", None),
        ("Too many tokens, please wait before trying again.", None),
    ],
)
def test_what_other_servers_say(words, expected):
    assert objection_in(RuntimeError(words)) is expected


@pytest.mark.parametrize("is_a_task", [False, True])
def test_the_message_being_worked_on_keeps_its_attachments(model, is_a_task):
    steps = [*([Call("page", {"number": number})] for number in range(8)), "Read."]
    model.script["*"] = [lambda _: steps.pop(0)]
    reader = Subagent("reader", "Reads.", tools=[page])
    lead = LeadAgent(with_pages(model, "openai-completions"), subagents=[reader])
    attachments = [ContentText(text=f"{'rule. ' * 200}The last rule."), image()]
    if is_a_task:
        lead.delegate_sync("reader", "Check.", attachments=attachments)
    else:
        ask(lead, "Check.", *attachments)
    last = json.dumps(model.requests[-1])
    assert model.refusals
    assert ("The last rule." in last, "image_url" in last) == (True, True)


def test_a_step_that_can_never_fit_is_not_blamed_on_the_message(model):
    question = f"{'detail ' * 200}The last detail."
    model.script = {question: [Call("page", {"number": "1" * CONTEXT})], "*": "Fine."}
    lead = LeadAgent(with_pages(model, "openai-completions"))
    with pytest.raises(Exception, match="last step is too large"):
        ask(lead, question)
    assert ask(lead, "Next").endswith("Fine.")


async def test_a_stop_does_not_leave_the_shortening_unmentioned(model):
    async def say(message):
        return "".join([chunk async for chunk in await lead.stream_async(message)])

    gate, lead = model.gate(), LeadAgent(with_pages(model, "openai-completions"))
    model.script = {"*": "word " * 1_500, "Slow": [[gate, "Late."]]}
    for message in "ABC":
        assert NOTE not in await say(message)
    slow = asyncio.create_task(say("Slow"))
    await asyncio.to_thread(gate.wait)
    lead.stop()
    assert NOTE in await slow + await say("Next")


def test_claudes_overflow_is_not_taken_for_a_limit_on_its_output(model):
    def answer(_):
        is_long = "A" in [text_of(message) for message in model.conversations[-1]]
        return (
            Status(400, "input length and `max_tokens` exceed context limit")
            if is_long
            else "Fine."
        )

    model.script = {"A": "word " * 500, "B": [answer]}
    lead = LeadAgent(model.client("anthropic", reasoning=8_000))
    ask(lead, "A")
    assert ask(lead, "B").endswith("Fine.")
    assert {request["max_tokens"] for request in model.requests} == {24_000}


REDACTED = {"index": 7, "content_block": {"type": "redacted_thinking", "data": "abc"}}


@pytest.mark.parametrize(
    ("server", "first", "sign", "words"),
    [
        ("google", [], "thoughtSignature", "Corrupted thought signature."),
        (
            "anthropic",
            [Raw({"type": "content_block_start", **REDACTED})],
            "redacted_thinking",
            "Invalid `data` in `redacted_thinking` block",
        ),
    ],
)
def test_a_signature_that_is_refused_is_left_out(model, server, first, sign, words):
    def answer(_):
        return Status(400, words) if sign in json.dumps(model.requests[-1]) else "Fine."

    model.script = {
        "Go": [[*first, Thought("Hm."), Call("page", {"number": 1})], "Done."],
        "*": [answer],
    }
    lead = LeadAgent(with_pages(model, server))
    ask(lead, "Go")
    assert sign in json.dumps(model.requests[-1])
    assert (ask(lead, "Next"), ask(lead, "More")) == ("Fine.", "Fine.")


@pytest.mark.parametrize("first", [["Half an", End("max_tokens")], [Thought("Hm.")]])
def test_a_template_that_needs_the_roles_to_alternate(client, model, first):
    def answer(_):
        roles = [message["role"] for message in model.requests[-1]["messages"]]
        repeats = any(before == after for before, after in pairwise(roles))
        return Status(400, "Conversation roles must alternate") if repeats else "Fine."

    model.script = {"Go": [first], "*": [answer]}
    lead = LeadAgent(client)
    ask(lead, "Go")
    assert (ask(lead, "Next"), ask(lead, "More"), len(model.requests)) == ("Fine.", "Fine.", 4)


@pytest.mark.parametrize("is_the_cause", [False, True])
def test_an_image_is_blamed_for_an_unexplained_refusal_only_the_second_time(
    client, model, is_the_cause
):
    def answer(_):
        is_refused = is_the_cause and "image_url" in json.dumps(model.requests[-1])
        return Status(400, "No.") if is_refused else "Fine."

    model.script = {"See": [Status(400, "No.")], "*": [answer]}
    lead = LeadAgent(client)
    with pytest.raises(Exception, match="had an attachment"):
        ask(lead, "See", image())
    assert ask(lead, "Next").endswith("Fine.")
    assert ("image_url" in json.dumps(model.requests[-1])) != is_the_cause


@pytest.mark.parametrize("server", WITH_AN_SDK)
async def test_a_plain_chat_can_go_on_from_turns_that_were_shortened(model, server):
    model.script["*"] = "word " * 1_500
    lead = LeadAgent(with_pages(model, server))
    for message in "ABCD":
        await lead.chat_async(message, echo="none")
    assert model.refusals
    model.context_chars, plain = float("inf"), client_of(model, server)
    plain.set_turns(lead.get_turns())
    answer = await plain.chat_async("Next", echo="none")
    assert (await answer.get_content()).startswith("word")
