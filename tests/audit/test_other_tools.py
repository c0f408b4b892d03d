"""Records as CSV, as a data frame and as ATIF."""

import csv
import io
import json

import pytest

from subagents import records_frame
from subagents.conversations import Place, Rating, rate
from subagents.records import ToolCall
from subagents.runtime._threads import wait_for

from ..support.filed import THEN, file, place_of, worked

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=x"]


@pytest.fixture
def store_url(sqlite_url):
    return sqlite_url


def test_in_csv_text_stays_text(store, cli, tmp_path):
    records = [worked(task=text, answer='é, "x"\n東', day=n) for n, text in enumerate(FORMULAS)]
    wait_for(file(store, "user:a", *records))
    rating, place = Rating("up", "=HYPERLINK()"), Place(store, place_of("user:a"))
    wait_for(rate(place, "c1", records[0].delegation_id, rating, "worker", ""))
    cli("export", "c1", "-o", tmp_path / "out.csv")
    data = (tmp_path / "out.csv").read_bytes()
    assert data.startswith(b"\xef\xbb\xbf")
    rows = list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))
    assert [row["task"] for row in rows] == [f"'{text}" for text in FORMULAS]
    first = [rows[0][name] for name in ("answer", "total_tokens", "cost", "thumb", "feedback")]
    assert first == ['é, "x"\n東', "40", "0.25", "up", "'=HYPERLINK()"]
    assert "hides all subagents" in cli("export", "c1", "--format", "csv", "--disclosure", "none")
    for format in ("html", "markdown", "json", "atif"):
        assert "=HYPERLINK()" in cli("export", "c1", "--format", format)


@pytest.mark.parametrize("backend", ["pandas", "polars"])
def test_a_data_frame(backend):
    running = worked(status="running", model=None).model_copy(update={"ended_at": None})
    frame = records_frame([worked(task="=1+1"), running], backend)
    assert type(frame).__module__.startswith(backend)
    assert (frame["task"][0], frame["total_tokens"].sum()) == ("=1+1", 80)
    assert (frame["started_at"][0], frame["worked_seconds"].sum()) == (THEN, 2)
    assert list(records_frame([], backend).columns) == list(frame.columns)


def check_trajectory(trajectory):
    """The rules of harbor 0.26's validator that a writer could break. Returns it as a tree."""
    steps, nested = trajectory["steps"], trajectory["subagent_trajectories"] or []
    assert [step["step_id"] for step in steps] == list(range(1, len(steps) + 1)) != []
    referred = []
    for step in steps:
        assert isinstance(step["message"], str)
        assert step["source"] == "agent" or not {"tool_calls", "reasoning_content"} & step.keys()
        calls = {call["tool_call_id"]: call["arguments"] for call in step.get("tool_calls", ())}
        for result in step.get("observation", {}).get("results", ()):
            assert isinstance(calls[result["source_call_id"]], dict)
            referred += [ref["trajectory_id"] for ref in result["subagent_trajectory_ref"] or ()]
    assert sorted(referred) == sorted(each["trajectory_id"] for each in nested)
    return {trajectory["agent"]["name"]: list(map(check_trajectory, nested))}


def test_atif_nests_each_subagent_at_its_call(store, cli, tmp_path):
    odd = [ToolCall(name="t", arguments=text) for text in ("[1]", '{"cut', '{"a": NaN}')]
    call = ToolCall(name="delegate", arguments="{}", result="ok", delegation_id="child")
    records = [
        worked(call, *odd, agent="boss", delegation_id="boss"),
        worked("pear", delegation_id="child", parent_id="boss"),
        worked(agent="uncalled", parent_id="boss"),
    ]
    wait_for(file(store, "user:a", *records))
    cli("export", "c1", "-o", tmp_path / "run.atif.json")
    text = (tmp_path / "run.atif.json").read_text()
    trajectory = json.loads(text, parse_constant=pytest.fail)
    assert check_trajectory(trajectory) == {"lead": [{"boss": [{"worker": []}, {"uncalled": []}]}]}
    assert trajectory["extra"]["total_usage"]["cost"] == 1.75
    hidden = json.loads(cli("export", "c1", "--format", "atif", "--disclosure", "none"))
    assert check_trajectory(hidden) == {"lead": []}
