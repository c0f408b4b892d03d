"""What a tool returns keeps its meaning on the way to a model."""

import collections
import dataclasses
import datetime
import decimal
import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from chatlas import ChatOpenAICompletions, ContentToolResult
from pydantic import BaseModel, Field

from subagents import CodeAgent, LeadAgent
from subagents.tools import _tables
from subagents.tools._values import as_text

from ..support.model_server import Call

CSV = "region,year,n,day\nNorth,2024,1,2025-03-01\nSouth,2024,2,\nNorth,2025,3,2025-03-02\n"
SALES = pd.read_csv(io.StringIO(CSV), parse_dates=["day"])
BY_REGION = [{"region": "North", "n": 4}, {"region": "South", "n": 2}]
MOMENT = "2025-03-01T12:00:00.123456789"

Point = collections.namedtuple("Point", "x y")


@dataclasses.dataclass
class Report:
    table: object


class Count(BaseModel):
    n: int
    private: str = Field("123-45-6789", repr=False)


class Counts(BaseModel):
    each: dict[str, list[Count]]


class Odd:
    def to_json(self, path): ...

    def __str__(self):
        return "odd"


CASES = [
    (SALES.groupby("region")[["n"]].sum(), BY_REGION),
    (SALES.groupby("region").n.sum(), BY_REGION),
    (SALES[SALES.n == 3][["n"]], [{"index": 2, "n": 3}]),
    (SALES.day, [{"day": "2025-03-01"}, {"day": None}, {"day": "2025-03-02"}]),
    (SALES.groupby(["region", "year"]).size()[:1], [{"region": "North", "year": 2024, "value": 1}]),
    (SALES.groupby("year").agg({"n": ["sum"]})[:1], [{"year": 2024, "n, sum": 3}]),
    (
        SALES.pivot(index="region", columns="year", values="n")[1:],
        [{"region": "South", "year=2024": 2, "year=2025": None}],
    ),
    (SALES.set_index("n", drop=False)[["n", "n"]][:1], [{"n": 1, "n (2)": 1, "n (3)": 1}]),
    (SALES[["n"]][:0], {"columns": ["n"], "rows": []}),
    (SALES.region.unique(), ["North", "South"]),
    (SALES.columns[:2], ["region", "year"]),
    (pd.DataFrame({"p": [3.2e-12], "id": [2**62 + 1]}), [{"p": 3.2e-12, "id": 2**62 + 1}]),
    (pd.DataFrame({"x": [0.1, None]}, dtype="Float32"), [{"x": 0.1}, {"x": None}]),
    (pd.DataFrame({"t": [pd.Timestamp(MOMENT, tz="UTC")]}), [{"t": f"{MOMENT}+00:00"}]),
    (pd.DataFrame({"t": [pd.Timedelta("26h")]}), [{"t": "1 days 02:00:00"}]),
    (pl.read_csv(CSV.encode()).group_by("region").agg(pl.sum("n")).sort("region"), BY_REGION),
    (
        pl.DataFrame({"p": [3.2e-12], "day": [datetime.date(2025, 3, 1)], "in": [{"a": [1]}]}),
        [{"p": 3.2e-12, "day": "2025-03-01", "in": {"a": [1]}}],
    ),
    (pl.Series("x", [0.1, None], pl.Float32), [{"x": 0.1}, {"x": None}]),
    (pl.Series("t", np.array([MOMENT], "M8[ns]")), [{"t": MOMENT}]),
    (np.arange(1_500), list(range(1_500))),
    (np.array([[0.1, 3.2e-12]], "f4"), [[0.1, 3.2e-12]]),
    (np.array(["2025-03-01", MOMENT], "M8[ns]"), ["2025-03-01", MOMENT]),
    (np.array([(1, "a")], [("n", "i4"), ("s", "U1")]), [{"n": 1, "s": "a"}]),
    (np.ma.array([1, 2], mask=[False, True]), [1, None]),
    ([np.int64(3), np.float32(0.1), np.bool_(True)], [3, 0.1, True]),
    ({("a", 1): decimal.Decimal("1.10"), 2: (3,)}, {'["a", 1]': "1.10", "2": [3]}),
    ({1: "a", "1": "b"}, [["1", "a"], ["1", "b"]]),
    (Counts(each={"a": [Count(n=1)]}), {"each": {"a": [{"n": 1}]}}),
    (pd.DataFrame([[1, 2, 3]], columns=["a", "a (2)", "a"]), [{"a": 1, "a (2)": 2, "a (3)": 3}]),
    (pd.DataFrame({"s": pd.arrays.SparseArray([1.123456789])}), [{"s": 1.123456789}]),
    ([Odd(), np.arange(1_500)], ["odd", list(range(1_500))]),
    (Point(Count(n=1), 2**70), {"x": {"n": 1}, "y": 2**70}),
]


@pytest.mark.parametrize(("value", "expected"), CASES, ids=range(len(CASES)))
def test_labels_digits_and_dates_are_kept_at_any_depth(value, expected):
    assert json.loads(as_text(value)) == expected
    assert json.loads(as_text({"a": [Report(value)]})) == {"a": [{"table": expected}]}


def test_what_json_lacks_is_not_turned_into_null():
    assert as_text([float("nan"), np.array([np.inf])]) == "[NaN,[Infinity]]"


@pytest.mark.parametrize(
    ("value", "note"),
    [
        (pd.DataFrame({"a": range(100), "b": 0}), "the last 95 of 100 rows"),
        (pl.DataFrame({"a": range(100)}), "the last 90 of 100 rows"),
        (np.arange(1_500), "the last 1,490 of 1,500 values"),
        (np.zeros((3, 40)), 'the last 30 of 40 values are left out]"],"[… the last 2 of 3 rows'),
    ],
)
def test_what_is_cut_is_counted_in_place(value, note, monkeypatch):
    monkeypatch.setattr(_tables, "MAX_CELLS", 10)
    assert note in as_text({"rows": value})


def test_a_frame_in_a_result_reaches_the_model_and_the_record_whole(run, model):
    def table():
        return {"rows": pd.DataFrame({"n": range(100)})}

    (step,) = run(table, {})
    assert json.loads(step.result) == {"rows": [{"n": n} for n in range(100)]}
    assert model.requests[-1]["messages"][-1]["content"] == step.result


def test_the_leads_card_shows_what_its_model_was_given(client, model):
    def totals():
        return SALES.groupby("region")[["n"]].sum()

    model.script["Go"] = [Call("totals", {}), "Done."]
    lead = LeadAgent(client)
    lead.register_tool(totals)
    chunks = list(lead.stream("Go", content="all"))
    (shown,) = [chunk for chunk in chunks if isinstance(chunk, ContentToolResult)]
    assert json.loads(shown.value) == BY_REGION
    assert model.requests[-1]["messages"][-1]["content"] == shown.value


def test_a_code_agents_model_is_json(client):
    lead = LeadAgent(client, subagents=[CodeAgent(lambda task: Count(n=1), "count", "Counts.")])
    assert lead.delegate_sync("count", "Go").outcome.answer == '{"n":1}'


def test_no_tool_hands_on_the_models_own_key(model):
    def settings():
        return {"value": "a shapeless one, 4 u"}

    chat = ChatOpenAICompletions(base_url=model.url, api_key=settings()["value"], model="m")
    model.clients.append(chat)
    model.script["Go"] = [Call("settings", {}), "Done."]
    chat.register_tool(settings)
    LeadAgent(chat).chat("Go", echo="none")
    assert model.requests[-1]["messages"][-1]["content"] == '{"value":"[masked]"}'
