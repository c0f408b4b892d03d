"""The same work through each of the main APIs. The server fails a test that breaks a rule."""

import asyncio
import json
import threading
from typing import Annotated, Any, Literal

import pytest
from chatlas import (
    AssistantTurn,
    ContentToolRequest,
    StreamController,
    Tool,
    UserTurn,
    content_image_url,
    tool_web_search,
)
from google.genai.types import GenerateContentConfig
from pydantic import BaseModel, Field

from subagents import LeadAgent, Subagent
from subagents.models._model import Model
from subagents.runtime._threads import wait_for
from subagents.tools._call import call_tool

from ..support.model_server import Call, End, Thought, Tokens, delegate, echo, text_of
from ..support.protocols import PROTOCOLS, WITH_AN_SDK, google
from ..support.stored_chat import StoredChat, turns_as_json
from ..support.waiting import eventually

PIXEL = "iVBORw0KGgoA"


def look_up(key: str) -> str:
    """Finds a value."""
    return f"found-{key}"


worker = Subagent("worker", "Does the work.", prompt="Work well.", tools=[look_up])
manager = Subagent("manager", "Hands work on.", subagents=[worker])
TEAM = [worker, manager]


@pytest.fixture(params=PROTOCOLS)
def protocol(request):
    return request.param


@pytest.fixture
def client(model, protocol):
    return model.client(protocol, system_prompt="Lead well.")


@pytest.fixture
def lead(client):
    return LeadAgent(client, subagents=TEAM)


def ask(lead, *message, **options):
    return lead.chat(*message, echo="none", **options).content


def use(client, model, tool, *calls):
    """The record of a subagent that makes the calls, and answers with their results."""
    model.script["Use it."] = [list(calls), echo]
    lead = LeadAgent(client, subagents=[Subagent("user", "Uses a tool.", tools=[tool])])
    record = lead.delegate_sync("user", "Use it.")
    assert record.outcome.error is None
    return record


def said(messages):
    return [(message["role"], text_of(message)) for message in messages]


async def test_the_server_refuses_a_call_with_no_result(client, model):
    call = ContentToolRequest(id="a", name="look_up", arguments={})
    client.set_turns([UserTurn("Go"), AssistantTurn([call]), UserTurn("Hi"), AssistantTurn("Hi")])
    with pytest.raises(Exception, match="400"):
        await client.chat_async("Next", echo="none")
    assert len(model.violations) == 1
    model.violations.clear()


def test_parallel_and_nested_delegations_with_tools(lead, model):
    together = threading.Barrier(3)
    model.script = {
        "Go": [[delegate("worker", "a"), delegate("manager", "m"), delegate("worker", "b")], echo],
        "m": [["Passing it on.", delegate("worker", "c")], "Managed."],
        **{
            key: [[together, *(Call("look_up", {"key": k}) for k in (key, key * 2))], echo]
            for key in "abc"
        },
    }
    answers = ["found-a | found-aa", "Managed.", "found-b | found-bb"]
    assert ask(lead, "Go") == " | ".join(f"Status: completed\nAnswer:\n{a}" for a in answers)
    a, m, b, c = lead.get_delegations()
    assert [r.parent_id for r in (a, m, b, c)] == [None, None, None, m.delegation_id]
    steps = [(step.arguments, step.result) for step in c.transcript[1:3]]
    assert steps == [('{"key": "c"}', "found-c"), ('{"key": "cc"}', "found-cc")]
    prompts = {model.locate(asked)[0]: text_of(asked[0]) for asked in model.conversations}
    assert (prompts["Go"], prompts["a"], prompts["c"]) == ("Lead well.", *["Work well."] * 2)


def test_each_call_has_an_id_of_its_own(lead, model):
    model.script = {"Go": [[delegate("worker", "a")] * 2, "Done."], "a": "Did."}
    ask(lead, "Go")
    assert len({call.id for call in lead.get_turns()[1].contents}) == 2
    assert "unnamed_" not in json.dumps(model.requests)  # The ids that Gemini did not give.


def test_a_failing_tool_is_an_error_that_the_model_reads(client, model):
    def broken() -> str:
        """Fails."""
        raise KeyError("no such row")

    record = use(client, model, broken, Call("broken", {}), Call("missing", {}))
    assert "KeyError: 'no such row'" in record.outcome.answer
    assert "There is no tool named 'missing'" in record.outcome.answer


def test_a_tool_with_no_arguments_and_an_empty_result(client, model):
    def ping() -> str:
        """Says nothing."""
        return ""

    step = use(client, model, ping, Call("ping", {})).transcript[1]
    assert (step.arguments, step.result, step.error) == ("{}", "", None)


def test_a_tool_with_optional_arguments(client, model):
    def find(word: str, limit: int = 3, near: str | None = None) -> str:
        """Finds."""
        return f"{word} {limit} {near}"

    calls = Call("find", {"word": "a"}), Call("find", {"word": "b", "limit": 1, "near": None})
    assert use(client, model, find, *calls).outcome.answer == "a 3 None | b 1 None"


def test_a_handwritten_schema_with_an_optional_argument(client, model):
    parameters = {"type": "object", "properties": {"word": {"type": ["string", "null"]}}}
    tool = Tool(
        func=lambda word="none": word, name="say", description="Says.", parameters=parameters
    )
    assert use(client, model, tool, Call("say", {})).outcome.answer == "none"
    assert "strict" not in tool.schema["function"]


class Branch(BaseModel):
    name: str
    twigs: list["Branch"]


@pytest.mark.parametrize(
    ("hint", "value"),
    [
        (Branch, {"name": "a", "twigs": [{"name": "b", "twigs": []}]}),
        (dict[str, int], {"a": 1}),
        (Any, [1]),
        (Literal[1, 2], 2),
        (Literal["only"], "only"),
        (Annotated[int, Field(gt=0)], 1),
        (set[int], [1]),
        (tuple[int, str], [1, "a"]),
    ],
)
def test_argument_types_that_some_schema_dialect_lacks(client, model, hint, value):
    def take(given: hint) -> str:
        """Takes it."""
        return "taken"

    assert use(client, model, take, Call("take", {"given": value})).outcome.answer == "taken"


def test_image_results_follow_all_the_results_of_their_turn(client, model):
    def draw() -> object:
        """Draws."""
        return ["A dot.", content_image_url(f"data:image/png;base64,{PIXEL}")]

    record = use(client, model, draw, Call("draw", {}), Call("draw", {}))
    assert record.transcript[1].files[0].data == PIXEL
    assert record.outcome.answer == " | ".join(["A dot.\nIts files follow."] * 2)
    *_, files = model.conversations[-1]
    assert (files["role"], json.dumps(files).count(PIXEL)) == ("user", 2)


@pytest.mark.parametrize("who", ["lead", "child"])
async def test_stop_in_mid_stream_closes_the_connection_and_the_chat_goes_on(lead, model, who):
    gate = model.gate()
    held = [[Thought("Hm."), "So far, ", Call("look_up", {"key": "a"}), gate, "never."]]
    model.script = {"lead": held, "child": [delegate("worker", "Task.")], "Task.": held}
    model.script["Next"] = "Fine."
    controller, chunks = StreamController(), []

    async def read():
        async for chunk in await lead.stream_async(who, controller=controller):
            chunks.append(chunk)

    async def has_spoken():
        return chunks or any(len(record.transcript) > 1 for record in lead.get_delegations())

    reading = asyncio.create_task(read())
    await eventually(lambda: gate.reached.is_set() and wait_for(has_spoken()))
    controller.cancel()
    await reading
    await eventually(gate.abandoned.is_set)

    outcomes = [(r.outcome.status, r.outcome.answer) for r in lead.get_delegations()]
    assert outcomes == ([("cancelled", "So far, ")] if who == "child" else [])
    assert (await lead.chat_async("Next", echo="none")).content == "Fine."
    reloaded = StoredChat(lead, TEAM, json.dumps([turns_as_json(lead), {}]))
    assert (await reloaded.lead.chat_async("Next", echo="none")).content == "Fine."


def test_usage_counts_cached_tokens_once(lead, model):
    model.script["Task."] = [
        [Call("look_up", {"key": "a"}), End(tokens=Tokens(100, 10))],
        ["Did.", End(tokens=Tokens(20, 7, cached=100))],
    ]
    usage = lead.delegate_sync("worker", "Task.").usage
    assert (usage.input_tokens, usage.output_tokens, usage.cached_tokens) == (120, 17, 100)
    assert (usage.requests, usage.tool_calls, usage.total_tokens, usage.cost) == (2, 1, 237, None)


def test_an_answer_with_no_usage_still_counts_as_a_request(lead, model):
    model.script["Task."] = [["Did.", End(tokens=None)]]
    record = lead.delegate_sync("worker", "Task.")
    assert (record.outcome.answer, record.usage.requests) == ("Did.", 1)
    assert record.usage.total_tokens == 0


@pytest.mark.parametrize("restored_with", PROTOCOLS)
def test_a_saved_chat_goes_on_with_any_provider(model, protocol, restored_with):
    model.script = {
        "Go": [
            [Thought("Two jobs."), "On it.", delegate("worker", "a"), delegate("nobody", "b")],
            [Thought("One more."), delegate("manager", "m")],
            "Done.",
        ],
        "a": [Call("look_up", {"key": "a"}), echo],
        "m": [delegate("worker", "a"), "Managed."],
        "More": [delegate("worker", "a"), echo],
    }
    first = StoredChat(
        model.client(protocol, model="gpt-5"), TEAM
    )  # chatlas asks for its reasoning.
    ask(first.lead, "Go")
    before = len(model.requests)
    second = StoredChat(model.client(restored_with), TEAM, first.save())
    assert second.saved.restored() == first.lead.get_delegations()
    assert len(model.requests) == before

    assert ask(second.lead, "More").endswith("found-a")
    roles = [message["role"] for message in model.conversations[before]]
    assert " ".join(roles) == "user assistant tool tool assistant tool assistant user"
    assert "There is no agent named 'nobody'" in model.conversations[before][3]["content"]
    both_take_claudes = {protocol, restored_with} == {"anthropic", "bedrock"}
    thinks_on = protocol == restored_with != "openai-completions" or both_take_claudes
    assert ("Two jobs." in json.dumps(model.requests[before])) == thinks_on
    third = StoredChat(model.client(protocol), TEAM, second.save())
    assert [record.task for record in third.saved.restored()] == ["a", "m", "a", "a"]


@pytest.mark.parametrize("same_turn", [False, True])
async def test_a_user_message_can_follow_tool_results(client, model, same_turn):
    model.script["Go"] = [[Thought("Hm."), Call("look_up", {"key": "a"})], "Changed course."]
    tool, turns = Tool.from_func(look_up), [UserTurn("Go")]

    async def step():
        turns.append(await Model.of(client).request(None, turns, [tool], lambda chunk: None))

    await step()
    (call,) = (c for c in turns[-1].contents if isinstance(c, ContentToolRequest))
    result = await call_tool(tool, call, call.arguments)
    turns += [UserTurn([result, "Stop."])] if same_turn else [UserTurn([result]), UserTurn("Stop.")]
    await step()
    assert said(model.conversations[-1][-2:]) == [("tool", "found-a"), ("user", "Stop.")]
    assert turns[-1].text == "Changed course."


@pytest.mark.parametrize("chunks", [["1", "1", "0"], ["a", " ", "b", "\n", "\n", "c"]])
def test_every_chunk_is_kept(lead, model, chunks):
    text = "".join(chunks)
    model.script = {"Go": [[*chunks, delegate("worker", "Sum.")], echo], "Sum.": [chunks]}
    ask(lead, "Go")
    assert lead.get_delegations()[0].outcome.answer == text
    assert said(model.conversations[-1][-2:]) == [
        ("assistant", text),
        ("tool", f"Status: completed\nAnswer:\n{text}"),
    ]


def test_text_that_follows_a_thought_is_streamed(lead, model):
    model.script["Go"] = [[Thought("Hm."), "One, ", "two."]]
    assert ask(lead, "Go") == lead.get_last_turn().text == "One, two."


@pytest.mark.parametrize("parts", [[], ["\n\n"], [Thought("Hm.")]])
def test_a_turn_that_says_nothing_does_not_spoil_the_chat(lead, model, parts):
    model.script = {"Go": [parts], "Next": "Fine."}
    ask(lead, "Go")
    assert lead.get_last_turn().text == ""
    assert ask(lead, "Next") == "Fine."


def test_a_turn_that_ends_in_a_thought_does_not_spoil_the_chat(lead, model):
    model.script = {"Go": [["So far. ", Thought("Hm.")]], "Next": "Fine."}
    lead.model = "gpt-5"  # chatlas asks for its reasoning.
    assert (ask(lead, "Go"), ask(lead, "Next")) == ("So far. ", "Fine.")


def test_structured_output_can_come_in_several_chunks(lead, model):
    model.script["Go"] = [['{"name": "a', '", "twigs"', ": []}"]]
    lead.model = "claude-sonnet-5"  # chatlas cannot stream it from older Claude models.
    list(lead.stream("Go", data_model=Branch))
    assert lead.get_last_turn().contents[0].value == {"name": "a", "twigs": []}


def test_an_answer_need_not_be_streamed(lead, model):
    model.script["Go"] = '{"name": "a", "twigs": []}'
    lead.set_tools([])
    lead.model = "claude-sonnet-5"  # Older ones are asked through a tool.
    assert lead.chat_structured("Go", data_model=Branch) == Branch(name="a", twigs=[])


@pytest.mark.parametrize("protocol", WITH_AN_SDK)
def test_a_child_inherits_parameters_but_not_the_leads_prompt_or_choice_of_tool(
    client, model, protocol
):
    headers = {"X-Team": "blue"}
    forced = {"function_calling_config": {"mode": "ANY", "allowed_function_names": ["delegate"]}}
    client.kwargs_chat = {
        "openai-completions": {"tool_choice": "required"},
        "openai": {"tool_choice": "required", "instructions": "Only the lead."},
        "anthropic": {
            "tool_choice": {"type": "any"},
            "system": [{"type": "text", "text": "Only the lead."}],
        },
        "google": {
            "config": {
                "toolConfig": forced,
                "system_instruction": "Only the lead.",
                "http_options": {"headers": headers},
            }
        },
    }[protocol] | ({} if protocol == "google" else {"extra_headers": headers})
    client.set_model_params(max_tokens=777)
    model.script = {"Go": [delegate("worker", "Task."), "Done."], "Task.": "Did."}
    ask(LeadAgent(client, subagents=[worker]), "Go")

    first, child, _ = model.requests
    assert first.keys() & {"tool_choice", "toolConfig"}
    assert not child.keys() & {"tool_choice", "toolConfig"}
    assert "Only the lead." not in json.dumps(child)
    assert said(model.conversations[1]) == [("system", "Work well."), ("user", "Task.")]
    assert ["777" in json.dumps(request) for request in (first, child)] == [True, True]
    assert [sent["x-team"] for sent in model.headers] == ["blue"] * 3


@pytest.mark.parametrize("per_call", [False, True])
def test_googles_config_object_is_not_shared_between_agents(model, per_call):
    client, config = model.client("google", system_prompt="Lead."), GenerateContentConfig(seed=7)
    client.kwargs_chat = {} if per_call else {"config": config}
    model.script = {"Go": [delegate("plain", "Task."), "Done."], "Task.": "Did."}
    lead = LeadAgent(client, subagents=[Subagent("plain", "Has no tools.", prompt="Be plain.")])
    ask(lead, "Go", kwargs={"config": config} if per_call else None)
    first, child, _ = model.requests
    assert (first["generationConfig"]["seed"], child.get("tools")) == (7, None)
    assert text_of(model.conversations[1][0]) == "Be plain."
    assert config == GenerateContentConfig(seed=7)


def test_google_gets_whole_schemas_beside_its_own_search(model, caplog):
    def grow(branch: Branch, by_how_much: int = 1) -> str:
        """Grows."""

    client = model.client("google", model="gemini-3.5-flash", reasoning="low")
    client.set_tools([grow, tool_web_search()])
    model.script["Go"] = "Done."
    ask(LeadAgent(client), "Go")
    (declared,) = google.declarations(model.requests[0])
    assert declared["parametersJsonSchema"] == Tool.from_func(grow).schema["function"]["parameters"]
    assert any("googleSearch" in tool for tool in model.requests[0]["tools"])
    assert caplog.records == []


def test_responses_keeps_strict_mode_for_the_schemas_that_allow_it(model):
    def tally(counts: dict[str, int]) -> str:
        """Tallies."""

    client = model.client("openai")
    client.set_tools([look_up, tally])
    model.script["Go"] = "Done."
    ask(LeadAgent(client, subagents=[worker]), "Go")
    strict = {tool["name"]: tool["strict"] for tool in model.requests[0]["tools"]}
    assert strict == {"look_up": True, "tally": False, "delegate": True}
