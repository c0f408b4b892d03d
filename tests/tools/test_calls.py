import asyncio
import datetime
import json
import sys
import threading
from typing import Annotated

import pytest
from chatlas import ContentToolResult, Tool, content_image_url
from pydantic import BaseModel, Field

from subagents import LeadAgent, Subagent

from ..support.model_server import Call


def test_sync_tools_run_together_off_the_loop(run):
    together = threading.Barrier(40)

    def meet() -> str:
        together.wait(30)
        return "met"

    assert [step.result for step in run(meet, *[{}] * 40)] == ["met"] * 40


class Place(BaseModel):
    city: str


def test_arguments_are_checked_and_converted(run):
    def book(
        nights: Annotated[int, Field(gt=0)], day: datetime.date, place: Place, _intent: str = ""
    ) -> str:
        return f"{nights + 1} {day.year} {place.city}"

    good = {"nights": "2", "day": "2026-01-02", "place": {"city": "Oslo"}}
    wrong = [good | {"nights": 0}, good | {"day": "soon"}, good | {"extra": 1}, {}, "[1]"]
    ok, *refused = run(book, good, *wrong)
    assert ok.result == "3 2026 Oslo"
    for step, name in zip(refused, ["nights", "day", "extra", "place", "arguments"], strict=True):
        assert step.error.startswith("Invalid arguments for book.")
        assert f"{name}: " in step.error


def times_out():
    raise TimeoutError


def exits():
    sys.exit(1)


def stops():
    next(iter([]))


async def is_cancelled():
    raise asyncio.CancelledError


def returns_error():
    return ContentToolResult(value=None, error=ValueError("token=abcdef123456"))


@pytest.mark.parametrize(
    ("tool", "error"),
    [
        (times_out, "TimeoutError"),
        (exits, "SystemExit"),
        (stops, "StopIteration"),
        (is_cancelled, "CancelledError"),
        (returns_error, "ValueError: token=[masked]"),
    ],
)
def test_a_failing_tool_is_a_result_and_prints_nothing(run, tool, error, capsys):
    (step,) = run(tool, {})
    assert error in step.error
    assert capsys.readouterr() == ("", "")


def test_a_generators_values_are_one_result(run):
    def count():
        yield from ("one", 2)

    async def count_async():
        yield "one"
        yield 2

    assert [run(tool, {})[0].result for tool in (count, count_async)] == ["one\n2"] * 2


def test_an_image_is_sent_after_all_the_results(run, model):
    def plot():
        return ["A plot.", content_image_url("data:image/png;base64,AAAA")]

    assert [step.files[0].data for step in run(plot, {}, {})] == ["AAAA"] * 2
    messages = model.requests[-1]["messages"]
    assert [message["role"] for message in messages[-3:]] == ["tool", "tool", "user"]
    assert json.dumps(messages[-1]).count("base64,AAAA") == 2


def test_an_unknown_tool_or_a_flood_of_calls_runs_nothing(client, model):
    model.script = {"One": [Call("nope", {}), "Done."], "Many": [[Call("exits", {})] * 257]}
    lead = LeadAgent(client, subagents=[Subagent("worker", "Works.", tools=[exits])])
    assert "The tools are: exits." in lead.delegate_sync("worker", "One").transcript[1].error
    flood = lead.delegate_sync("worker", "Many")
    assert (flood.outcome.status, flood.usage.tool_calls) == ("limit_reached", 0)


# chatlas cannot put a Field() default in a schema, and pydantic says so.
@pytest.mark.filterwarnings("ignore:Default value .* is not JSON serializable")
def test_rules_in_a_model_or_a_default_are_kept_and_one_bad_hint_hides_no_other(run):
    class Positive(BaseModel):
        n: int = Field(gt=0)

    def untyped(n):
        return n

    def with_field(n: int = Field(5, gt=0)):
        return n

    def unresolved(n: int) -> "Unknown":  # noqa: F821
        return n

    modelled = Tool.from_func(untyped, name="untyped", model=Positive)
    for tool, wrong in ((modelled, -5), (modelled, "x"), (with_field, -3), (unresolved, "x")):
        refused, ok = run(tool, {"n": wrong}, {"n": 2})
        assert ("n: " in refused.error, ok.result) == (True, "2")
    assert run(with_field, {})[0].result == "5"


def test_the_schema_does_not_refuse_what_the_hints_allow(run):
    def pay(
        price: Annotated[float, Field(multiple_of=0.01)],
        word: Annotated[str, Field(pattern=r"^\p{L}+$")],
    ):
        return f"{price} {word}"

    assert run(pay, {"price": 19.99, "word": "café"})[0].result == "19.99 café"
