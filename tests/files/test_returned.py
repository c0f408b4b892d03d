"""What a tool returns or writes becomes a file, which the history gives back."""

import asyncio
import csv
import dataclasses
import hashlib
import io
import json
import os
from pathlib import Path

import altair
import pandas
import plotly.express
import plotnine
import polars
import pytest
from chatlas import ContentToolResult
from great_tables import GT
from great_tables.data import exibble
from matplotlib.figure import Figure
from plotnine.data import diamonds, mtcars
from shinychat.types import ToolResultDisplay

from subagents import (
    Artifact,
    CodeAgent,
    DelegationDisclosure,
    DisclosureError,
    LeadAgent,
    Subagent,
    current_agent,
    isolated,
    mask_secrets,
    subagent_chat_history,
)
from subagents.files import _artifact, _local, safe_name
from subagents.records._text import map_text
from subagents.testing import ScriptedChat, call, delegate

from ..support.records import OPEN
from . import isolated_tools

KEY = "sk-" + "Zx81Qw72Er63" * 3


class Visit:
    def __init__(self, *agents, script=None, policy=OPEN, values=None, **options):
        self.model = ScriptedChat(script or {})
        self.lead = LeadAgent(self.model, subagents=agents, delegation_disclosure=policy)
        self.lead.conversation_id = "c1"
        self.saved = subagent_chat_history(lead=self.lead, requester=lambda: "me", **options)
        self.saved.on_restore(values or {})

    async def files_of(self, record):
        files = record.outcome.files
        return {f.name: await self.saved.open_file(record.delegation_id, f) for f in files}

    def reopened(self, *agents, **options):
        return Visit(*agents, values=self.saved.on_save({}), **options)


async def made_by(function, **options):
    """A visit, and the record of an agent whose answer is what its model got from the tool."""
    agent = Subagent("maker", "Makes.", tools=[function])
    script = {"Go.": [call(function.__name__), lambda results: results[0]]}
    visit = Visit(agent, script=script, **options)
    return visit, await visit.lead.delegate("maker", "Go.")


def returning(value):
    def make():
        """Makes it."""
        return value

    return make


def by_matplotlib():
    axes = Figure().subplots()
    axes.scatter(mtcars.wt, mtcars.mpg)
    axes.set(title="Cars", xlabel="wt", ylabel="mpg")
    return axes.figure


FIGURES = {
    "matplotlib": (by_matplotlib, "chart.png", b"\x89PNG"),
    "its axes": (lambda: by_matplotlib().axes[0], "chart.png", b"\x89PNG"),
    "plotnine": (
        lambda: (
            plotnine.ggplot(mtcars, plotnine.aes("wt", "mpg"))
            + plotnine.geom_point()
            + plotnine.labs(title="Cars", x="wt", y="mpg")
        ),
        "chart.png",
        b"\x89PNG",
    ),
    "plotly": (
        lambda: plotly.express.scatter(mtcars, "wt", "mpg", title="Cars"),
        "chart.plotly.json",
        b'{"data"',
    ),
    "altair": (
        lambda: altair.Chart(mtcars, title="Cars").mark_point().encode(x="wt", y="mpg"),
        "chart.vl.json",
        b"{",
    ),
}


@pytest.mark.parametrize("library", FIGURES)
async def test_a_figure_is_a_file_and_its_model_gets_a_few_words(library):
    figure, name, start = FIGURES[library]
    visit, record = await made_by(returning(figure()))
    assert "titled “Cars”, of “mpg” by “wt”" in record.outcome.answer
    assert (name in record.outcome.answer, len(record.outcome.answer) < 200) == (True, True)
    later = visit.reopened()
    (restored,) = later.saved.restored()
    (file,), data = restored.outcome.files, (await later.files_of(restored))[name]
    assert data.startswith(start)
    assert (file.size, file.sha256) == (len(data), hashlib.sha256(data).hexdigest())


async def test_a_great_table_keeps_its_formats_and_no_script():
    table = GT(exibble.assign(char="<script>alert(1)</script>")).fmt_currency("currency")
    visit, record = await made_by(returning(table.tab_header("Exibble")))
    page = (await visit.files_of(record))["table.html"].decode()
    assert ("$65,100.00" in page, "Exibble" in page, "<script" in page) == (True, True, False)


@pytest.mark.parametrize("frame", [mtcars, polars.DataFrame(mtcars.to_dict("list"))])
async def test_a_small_frame_reaches_its_model_as_plain_json(frame):
    visit, record = await made_by(returning(frame))
    assert len(json.loads(record.outcome.answer)) == 32
    data = (await visit.files_of(record))["table.csv"]
    pandas.testing.assert_frame_equal(pandas.read_csv(io.BytesIO(data)), mtcars)


async def test_a_large_frame_is_described_and_its_file_is_whole():
    visit, record = await made_by(returning(diamonds))
    answer = record.outcome.answer
    assert all(said in answer for said in ("53,940 rows and 10 columns", "price (int64)", "Ideal"))
    assert len(answer) < 3_000
    data = (await visit.files_of(record))["table.csv"]
    assert pandas.read_csv(io.BytesIO(data)).price.sum() == diamonds.price.sum()
    later = visit.reopened()
    assert await later.files_of(later.saved.restored()[0]) == {"table.csv": None}


async def test_a_cell_that_looks_like_a_formula_stays_text():
    frame = pandas.DataFrame({"=a": ["=1+1", "-5", "+44 20", "@x", "a=b"], "n": [-1] * 5})
    visit, record = await made_by(returning(frame))
    text = (await visit.files_of(record))["table.csv"].decode("utf-8-sig")
    first, numbers = zip(*csv.reader(io.StringIO(text)), strict=True)
    assert (first, numbers[1]) == (("'=a", "'=1+1", "-5", "'+44 20", "'@x", "a=b"), "-1")
    assert "4 cells" in record.outcome.files[0].description


async def test_several_things_at_once_are_told_apart():
    def make():
        """Yields them."""
        yield "Some words."
        yield {"one": by_matplotlib(), "two": by_matplotlib()}
        yield ContentToolResult(value=[mtcars.head(2), Artifact("a.bin", b"\0\1")])

    _, record = await made_by(make)
    names = [file.name for file in record.outcome.files]
    assert names == ["chart.png", "chart-2.png", "table.csv", "a.bin"]
    assert record.outcome.answer.startswith("Some words.")


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ("../../etc/passwd", "passwd"),
        ("C:\\Users\\a\\Q1: sales?.xlsx", "Q1_ sales_.xlsx"),
        ("..", "file"),
        (".env", "env"),
        ("nul.txt", "_nul.txt"),
        ("a\u202egnp.exe\0\n\ud800", "a_gnp.exe___"),
        ("cafe\u0301.csv", "café.csv"),
        ("東" * 100 + ".csv", "東" * 65 + ".csv"),
    ],
)
def test_a_name_is_that_of_a_plain_file(given, name):
    assert (Artifact(given, b"").name, safe_name(name)) == (name, name)


@pytest.mark.parametrize("wrong", [("", b""), ("a", "text"), ("a", b"", "text/html\r\nx: y")])
def test_a_wrong_artifact_raises(wrong):
    with pytest.raises((TypeError, ValueError), match=r"name|bytes|media_type"):
        Artifact(*wrong)


async def test_what_cannot_be_kept_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(_local, "MAX_FILE_BYTES", 10)
    monkeypatch.setattr(_artifact, "MAX_FILE_BYTES", 10)
    given = [Artifact("big", b"x" * 11), Artifact("gone", tmp_path / "x"), Artifact("ok", b"")]
    _, record = await made_by(returning(given))
    assert [file.name for file in record.outcome.files] == ["ok"]
    assert all(said in record.outcome.answer for said in ("limit for a file, 10 B", "not a file"))


def write(name: str, text: str) -> str:
    """Writes a file."""
    path = current_agent().workspace / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return "Written."


def read(name: str) -> str:
    """Reads a file."""
    return (current_agent().workspace / name).read_text()


WRITER, READER = CodeAgent(write), CodeAgent(read)


def writing(name, text):
    return json.dumps({"name": name, "text": text})


async def test_agents_that_write_at_once_each_have_their_own_files():
    calls = [delegate("write", writing("out.txt", str(number))) for number in range(8)]
    visit = Visit(WRITER, script={"Go": [calls, lambda results: results[0]]})
    await visit.lead.chat_async("Go", echo="none")
    found = [await visit.files_of(record) for record in visit.lead.get_delegations()]
    assert found == [{"out.txt": str(number).encode()} for number in range(8)]
    assert "out.txt" in visit.lead.get_last_turn().text


async def test_a_file_opens_by_name_for_later_agents_and_in_a_later_visit():
    visit = Visit(WRITER, READER)
    first = await visit.lead.delegate("write", writing("notes/a.txt", "one"))
    second = await visit.lead.delegate("write", writing("notes/a.txt", "two"))
    assert await visit.files_of(first) == {"notes/a.txt": b"one"}
    assert await visit.files_of(second) == {"notes/a.txt": b"two"}
    for each in (visit, visit.reopened(READER)):
        record = await each.lead.delegate("read", "notes/a.txt")
        assert (record.outcome.answer, record.outcome.files) == ("two", ())
    visit.lead.set_turns([])
    visit.lead.conversation_id = "c2"
    assert (await visit.lead.delegate("read", "notes/a.txt")).outcome.status == "failed"


async def test_an_isolated_tool_has_the_workspace():
    lead = Visit(CodeAgent(isolated(isolated_tools.shout))).lead
    record = await lead.delegate("shout", "in.txt", attachments=[Artifact("in.txt", b"hello")])
    assert (record.outcome.answer, record.outcome.files[0].name) == ("HELLO", "loud.txt")


async def test_no_link_leads_out_of_the_workspace(tmp_path):
    outside = tmp_path / "private.txt"
    outside.write_text("private")

    def make():
        """Makes links."""
        folder = current_agent().workspace
        (folder / "soft.txt").symlink_to(outside)
        (folder / "up").symlink_to(tmp_path)
        (folder / "hard.txt").hardlink_to(outside)
        os.mkfifo(folder / "pipe")
        (folder / ".scratch").write_text("mine")
        return [Artifact(n, folder / n) for n in ("soft.txt", "up/private.txt", "../copies")]

    _, record = await made_by(make)
    assert (record.outcome.files, record.outcome.answer.count("was not kept")) == ((), 7)


async def test_a_parent_lists_its_childs_file_and_the_childs_record_decides():
    boss = Subagent("boss", "Delegates.", subagents=[WRITER])
    visit = Visit(boss, script={"Go.": [delegate("write", writing("a.txt", "x")), "Done."]})
    record = await visit.lead.delegate("boss", "Go.")
    assert await visit.reopened().files_of(record) == {"a.txt": b"x"}

    def hide_the_writer(each, _):
        blank = each.outcome.model_copy(update={"files": ()})
        return each.model_copy(update={"outcome": blank}) if each.agent == "write" else each

    with pytest.raises(DisclosureError):
        await visit.reopened(policy=policy_of(hide_the_writer)).files_of(record)


def policy_of(redact):
    return DelegationDisclosure(OPEN.authorize, redact)


def scrub(record, _):
    return map_text(record, lambda text: text.replace("Valiant", "[car]"))


def no_transcript(record, _):
    return record.model_copy(update={"transcript": ()})


async def test_text_passes_the_policy_when_it_is_saved_and_when_it_is_read():
    made = returning([mtcars, Artifact("a.md", b"A Valiant."), Artifact("b.bin", b"Valiant")])
    plain, record = await made_by(made)
    scrubbed, _ = await made_by(made, save_disclosure=policy_of(scrub))
    for visit in (plain.reopened(policy=policy_of(scrub)), scrubbed.reopened()):
        (restored,) = visit.saved.restored()
        assert [file.data for file in restored.outcome.files] == [None] * 3
        found = await visit.files_of(restored)
        assert (found["a.md"], found["b.bin"]) == (b"A [car].", b"Valiant")
        assert (b"Valiant" in found["table.csv"], b"[car]" in found["table.csv"]) == (False, True)
    with pytest.raises(DisclosureError):
        await plain.reopened(policy=DelegationDisclosure()).files_of(record)


async def test_a_policy_that_hides_transcripts_hides_tables_too():
    visit, record = await made_by(returning([mtcars, by_matplotlib()]))
    table, chart = record.outcome.files
    later = visit.reopened(policy=policy_of(no_transcript))
    assert await later.saved.open_file(record.delegation_id, chart)
    with pytest.raises(DisclosureError):
        await later.saved.open_file(record.delegation_id, table)
    unsaved, _ = await made_by(returning(mtcars), save_disclosure=policy_of(no_transcript))
    assert unsaved.lead.get_delegations()[0].outcome.files[0].data is None


async def test_a_secret_is_masked_in_the_saved_file_and_tools_get_the_true_one():
    visit = Visit(
        WRITER, CodeAgent(lambda n: len(read(n)), "size", "."), policy=policy_of(mask_secrets)
    )
    record = await visit.lead.delegate("write", writing("app.env", f"KEY={KEY}"))
    assert await visit.reopened().files_of(record) == {"app.env": b"KEY=[masked]"}
    assert (await visit.lead.delegate("size", "app.env")).outcome.answer == str(len(KEY) + 4)


async def test_files_in_records_give_way_before_any_record_does():
    def fill(name: str) -> Artifact:
        """Makes a file of half the cap."""
        return Artifact(name, name.encode() * 9_000)

    visit = Visit(CodeAgent(fill), max_bytes=20_000)
    for name in "abc":
        await visit.lead.delegate("fill", name)
    later = visit.reopened()
    found = [await later.files_of(record) for record in later.saved.restored()]
    assert found == [{"a": None}, {"b": None}, {"c": b"c" * 9_000}]


async def test_a_large_file_that_is_changed_in_place_is_a_new_version():
    def append(name: str) -> None:
        """Adds to a file."""
        with (current_agent().workspace / name).open("ab") as file:
            file.write(b"!")

    visit, given = Visit(CodeAgent(append), READER), Artifact("big.txt", b"x" * 2_000_000)
    record = await visit.lead.delegate("append", "big.txt", attachments=[given])
    assert await visit.files_of(record) == {"big.txt": given.data + b"!"}
    assert (await visit.lead.delegate("read", "big.txt")).outcome.answer.endswith("x!")


def test_a_killed_processs_folder_is_swept_and_a_live_one_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    live = _local._folder_of_process.__wrapped__()
    dead = Path(f"{live}-dead")
    dead.mkdir()
    (dead / "locked").touch()
    _local._sweep()
    assert (live.exists(), dead.exists()) == (True, False)


TIPS = plotly.express.data.tips()
NOTE = Artifact("a.txt", b"a")


def figure_and_axes():
    figure = Figure()
    return figure, figure.subplots(1, 2)


@pytest.mark.parametrize(
    ("make", "names"),
    [
        (lambda: {"summary": "ok", "files": [NOTE]}, ["a.txt"]),
        (lambda: [{"chart": plotly.express.bar(TIPS, "day", "tip")}], ["chart.plotly.json"]),
        (lambda: dataclasses.make_dataclass("Result", ["file"])(NOTE), ["a.txt"]),
        (figure_and_axes, ["chart.png"]),
        (lambda: altair.Chart(diamonds.head(6000)).mark_bar().encode(x="cut"), ["chart.vl.json"]),
        (lambda: TIPS.groupby("day").tip.sum(), ["table.csv"]),
        (lambda: TIPS.pivot_table("tip", ["sex", "smoker"], ["day", "time"]), ["table.csv"]),
        (lambda: pandas.DataFrame([[1, 2]], columns=["a", "a"]), ["table.csv"]),
        (lambda: polars.DataFrame({"a": [[1, 2], None], "b": [b"\xff", b""]}), ["table.csv"]),
    ],
)
async def test_what_analysts_usually_return(make, names):
    _, record = await made_by(returning(make()))
    assert [file.name for file in record.outcome.files] == names


async def test_a_frame_with_a_display_of_its_own_makes_no_table():
    display = ToolResultDisplay(markdown="Looked up one person.")
    _, record = await made_by(returning(ContentToolResult(value=TIPS, extra={"display": display})))
    assert (record.outcome.status, record.outcome.files) == ("completed", ())


async def test_a_masked_chart_is_still_json():
    frame = pandas.DataFrame({"password": ["hunter2hunter2"], "token": [1234567890123]})
    policy = DelegationDisclosure(lambda requester, scope: True, redact=mask_secrets)
    chart = altair.Chart(frame).mark_bar().encode(x="password", y="token")
    visit, record = await made_by(returning(chart), policy=policy)
    (saved,) = (await visit.files_of(record)).values()
    assert (json.loads(saved)["mark"]["type"], b"hunter2" in saved) == ("bar", False)


async def test_a_policy_on_one_tool_holds_when_calls_overlap():
    written = asyncio.Event()

    async def salaries() -> str:
        """Writes a table, and ends last."""
        (current_agent().workspace / "pay.csv").write_text("name,pay\nA,99999\n")
        written.set()
        await asyncio.sleep(0)
        return "ok"

    async def other() -> str:
        """Ends when the table is there."""
        await written.wait()
        return "ok"

    def hide_salaries(record, *_):
        entries = [
            entry.model_copy(update={"result": None})
            if getattr(entry, "name", "") == "salaries"
            else entry
            for entry in record.transcript
        ]
        return record.model_copy(update={"transcript": tuple(entries)})

    visit = Visit(
        Subagent("m", "M.", tools=[salaries, other]),
        script={"Go.": [[call("other"), call("salaries")], "ok"]},
        policy=DelegationDisclosure(lambda requester, scope: True, redact=hide_salaries),
    )
    record = await visit.lead.delegate("m", "Go.")
    with pytest.raises(DisclosureError):
        await visit.files_of(record)
