"""Files go in, and charts, tables and files come out."""

import hashlib
import json
import random

import pytest
from playwright.sync_api import expect

from subagents.files import stand_in_text

from ..support.apps import records_in
from ..support.model_server import Call, delegate, echo
from ..support.stores import query
from ..support.tab import downloaded, file_in
from ..support.waiting import until

BINARY = random.Random(1).randbytes(1_300_000)


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def expect_all_drawn(place):
    table = file_in(place, "table.csv")
    expect(table).to_contain_text("Rows 1–10 of 244")
    for _ in range(2):
        table.get_by_role("button", name="total_bill").click()
    expect(table.locator("td").first).to_have_text("50.81")
    table.get_by_role("button", name="Next").click()
    expect(table).to_contain_text("Rows 11–20 of 244")
    expect(file_in(place, "chart.png").get_by_role("img", name="By matplotlib")).to_be_visible()
    expect(file_in(place, "chart.plotly.json").locator(".point")).to_have_count(244)
    expect(file_in(place, "chart.vl.json").locator(".mark-rect path")).to_have_count(4)
    expect(file_in(place, "table.html").get_by_role("cell", name="$1.01")).to_be_visible()
    expect(file_in(place, "report.md").locator("h1")).to_have_text("By hand")
    return downloaded(table)


def test_each_kind_shows_in_the_chat_the_panel_and_the_export(team, visit, model, context):
    model.script["Draw"] = [delegate("draw", "all"), "Drawn."]
    app = team("files.py", MPLBACKEND="agg")
    tab = visit(app.url)
    tab.ask("Draw", "Drawn.")
    live = expect_all_drawn(tab.chat)
    app.restart()
    tab.reload()
    tab.open_panel()
    tab.pick("draw")
    exported = context.new_page()
    exported.goto(tab.export("Web page").as_uri())
    for place in (tab.chat, tab.transcript, exported.locator("main")):
        place.page.bring_to_front()
        assert expect_all_drawn(place) == live


@pytest.mark.parametrize("env", [{}, {"FILE_STORE": "1"}], ids=["app", "with no page policy"])
def test_data_and_labels_stay_text_and_nothing_is_fetched(team, visit, model, context, env):
    model.script["Draw"] = [
        [delegate("draw", what) for what in ("hostile", "remote", "bound")],
        "Drawn.",
    ]
    trap, asked = f"{model.root}/trap", []
    context.on("request", lambda request: asked.append(request.url))
    tab = visit(team("files.py", TRAP=trap, **env).url)
    tab.ask("Draw", "Drawn.")
    tab.open_panel()
    exported = context.new_page()
    exported.goto(tab.export("Web page").as_uri())
    for place in (tab.chat, exported.locator("main")):
        place.page.bring_to_front()
        views = place.locator(".subagents-view")
        expect(views).to_have_count(9)
        for view in views.all():
            view.locator("..").scroll_into_view_if_needed()
            expect(view.locator("> *").first).to_be_attached()
        expect(place.get_by_role("cell", name="=1+1", exact=True)).to_be_visible()
        expect(place.locator(".gtitle")).to_contain_text("<a href=")
        expect(place.get_by_text("nothing is fetched")).to_have_count(2)
        expect(place.locator("svg a, .subagents-grid a, .subagents-view script")).to_have_count(0)
        assert place.page.evaluate("window.hit") is None
    assert [url for url in asked if url.startswith(trap) or "plot.ly" in url] == []


def test_an_upload_is_stored_once_and_opens_on_another_host(team, visit, model, either_url):
    model.script = {
        "Take": "Taken.",
        "Hash": [delegate("digest", "données 1.bin"), echo],
        "Later": [delegate("later", "Do."), "Begun."],
        "Do.": [
            [Call("digest", {"name": "données 1.bin"}), Call("note", {"text": "*Noted*"})],
            echo,
        ],
    }
    env = {"SUBAGENTS_OWNER": "me", "SUBAGENTS_STORE": either_url}
    one = team("files.py", **env)
    tab = visit(one.url)
    for _ in range(2):
        tab.attach("données 1.bin", BINARY, "application/octet-stream")
        tab.ask("Take", "Taken.")
    told = json.dumps(model.asked("Take")[-1], ensure_ascii=False)
    assert ("Tools can open it as données 1.bin" in told, len(told) < 10_000) == (True, True)
    assert query(either_url, "SELECT size FROM subagents_files") == [(len(BINARY),)]
    assert len(one.conversations()[0].model_dump_json()) < 20_000
    one.kill()

    tab = visit(f"{team('files.py', **env).url}?shinychat_conversation_id={tab.conversation_id}")
    tab.ask("Later", "Begun.")
    expect(tab.chat.locator(".subagents-report")).to_contain_text(sha256(BINARY))
    expect(file_in(tab.chat, "note.md").locator("em")).to_have_text("Noted")
    tab.ask("Hash", f"Answer:\n{sha256(BINARY)}")
    tab.new()
    tab.ask("Hash", "FileNotFoundError")
    tab.delete("Take")
    for table in ("subagents_files", "subagents_file_parts"):
        assert query(either_url, f"SELECT sha256 FROM {table}") == []


def test_a_text_is_sent_whole_or_paged_by_its_size(team, visit, model):
    lines = [f"Zeile {number}: Größe" for number in range(200_000)]
    model.script = {
        "Short": "Read.",
        "Long": [Call("read_result", {"reference": "file:long.txt", "offset": 50_000}), "Paged."],
        "Again": "Again read.",
    }
    app = team("files.py")
    tab = visit(app.url)
    tab.attach("short.txt", "\n".join(lines[:5_000]).encode("cp1252"))
    expect(tab.page.get_by_text("short.txt")).to_be_visible()
    tab.ask("Short", "Read.")
    assert "Zeile 4999: Größe" in json.dumps(model.asked("Short"), ensure_ascii=False)
    tab.edit(0, "Again", "Again read.")
    assert "Zeile 4999: Größe" in json.dumps(model.asked("Again"), ensure_ascii=False)
    tab.attach("long.txt", "\n".join(lines).encode())
    tab.ask("Long", "Paged.")
    first, second = (request["messages"][-1]["content"] for request in model.asked("Long"))
    assert ("Zeile 3: Größe" in str(first), len(str(first)) < 3_000) == (True, True)
    assert "Zeile 3000: Größe" in second
    assert len(app.conversations()[0].model_dump_json()) < 100_000


def test_on_another_store_small_files_travel_and_a_large_one_is_named(team, visit, model):
    model.script = {
        "Take": [Call("note", {"text": "By the **lead**"}), "Taken."],
        "Hash": [[delegate("digest", "small.bin"), delegate("digest", "large.bin")], echo],
    }
    app = team("files.py", FILE_STORE="1")
    tab = visit(app.url)
    tab.attach("small.bin", BINARY[:50_000], "application/octet-stream")
    tab.attach("large.bin", BINARY, "application/octet-stream")
    tab.ask("Take", "Taken.")
    expect(file_in(tab.chat, "note.md").locator(".subagents-view strong")).to_have_text("lead")
    app.restart()
    tab.reload()
    assert downloaded(file_in(tab.chat, "note.md")) == b"By the **lead**"
    tab.ask("Hash", sha256(BINARY[:50_000]))
    told = json.dumps(model.asked("Hash")[0])
    assert ("large.bin is no longer available" in told, len(told) < 10_000) == (True, True)


@pytest.mark.parametrize("sees", ["full", "none"])
def test_nobody_else_can_ask_for_a_file(team, visit, model, browser, sees):
    model.script |= {"Go": [delegate("later", "Do."), "Begun."], "Mine": "Mine."}
    model.script["Do."] = [Call("note", {"text": "the-secret"}), "Done."]
    app = team("files.py", SUBAGENTS_DISCLOSURE=sees)
    owner = visit(app.url)
    owner.ask("Go", "Begun.")
    until(lambda: app.statuses() == [{"Do.": "completed"}])
    (record,) = records_in(app.conversations()[0])
    wanted = {"number": 99, "name": "note.md", "sha256": record.outcome.files[0].sha256}
    with browser.new_context() as other:
        stranger = visit(owner.page.url, other)
        stranger.ask("Mine", "Mine.")
        for tab in (stranger, *[owner] * (sees == "none")):
            for delegation in (record.delegation_id, None):
                seen = len(tab.frames)
                tab.set_input("subagents-panel_file", wanted | {"delegation": delegation})
                tab.wait_for_frame("You may not open this file.", seen)


def test_an_upload_past_the_limit_is_refused(team, visit, model, tmp_path):
    huge = tmp_path / "huge.csv"
    with huge.open("wb") as file:
        file.truncate(250_000_001)
    tab = visit(team("files.py").url)
    tab.page.locator("input[type=file]").first.set_input_files(huge)
    expect(tab.page.get_by_text("over the limit for a file, 250 MB")).to_be_visible()
    assert model.requests == []


def test_a_pasted_file_is_an_upload_and_a_click_gives_it_back(team, visit, model):
    model.script["Take"] = [delegate("digest", "pasted.bin"), "Taken."]
    tab = visit(team("files.py").url)
    tab.input.evaluate("""box => {
      const clipboardData = new DataTransfer();
      clipboardData.items.add(new File([new Uint8Array([0, 1, 2])], "pasted.bin"));
      box.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
    }""")
    expect(tab.page.locator(".shiny-chat-text-preview")).to_contain_text("pasted.bin")
    tab.ask("Take", "Taken.")
    tab.reload()
    with tab.page.expect_download() as started:
        tab.chat.get_by_role("button", name="Upload of 3 B").click()
    saved = started.value
    assert (saved.suggested_filename, saved.path().read_bytes()) == ("pasted.bin", b"\0\1\2")
    tab.open_panel()
    assert json.loads(tab.export("JSON").read_text())["replies"][0]["attached"] == ["pasted.bin"]


def test_a_withheld_file_cannot_be_claimed_as_an_upload(team, visit, model, tmp_path):
    model.script |= {"Go": [delegate("later", "Do."), "Begun."], "Mine": "Mine."}
    model.script["Do."] = [Call("note", {"text": "the-secret"}), "Done."]
    app = team("files.py", SUBAGENTS_DISCLOSURE="none")
    tab = visit(app.url)
    tab.ask("Go", "Begun.")
    until(lambda: app.statuses() == [{"Do.": "completed"}])
    (file,) = records_in(app.conversations()[0])[0].outcome.files
    (tmp_path / "empty").touch()
    tab.attach("note.txt", stand_in_text(file, tmp_path / "empty").encode())
    expect(tab.page.get_by_text("note.txt")).to_be_visible()
    tab.ask("Mine", "Mine.")
    told = json.dumps(model.asked("Mine"))
    assert ("no longer available" in told, "the-secret" in told) == (True, False)
    seen = len(tab.frames)
    tab.set_input("subagents-panel_file", {"number": 9, "sha256": file.sha256})
    tab.wait_for_frame("You may not open this file.", seen)


def test_a_sync_tool_can_send_to_the_page(team, visit, model):
    model.script["Go"] = [Call("notify", {"text": "From a thread"}), "Sent."]
    tab = visit(team("files.py", FILE_STORE="1").url)
    tab.ask("Go", "Sent.")
    expect(tab.notice).to_contain_text("From a thread")
