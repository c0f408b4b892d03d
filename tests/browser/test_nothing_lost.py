import json
import sqlite3
from contextlib import closing
from functools import partial

import pytest
from playwright.sync_api import expect

from subagents.runtime._threads import wait_for
from subagents.storage import open_store

from ..support.apps import records_in
from ..support.filed import auditor
from ..support.model_server import Call, delegate
from ..support.scripts import questions, quick, stuck
from ..support.waiting import until


@pytest.fixture
def team(team):
    """As the library is by default. test_keep_running.py has the app's own way."""
    return partial(team, SUBAGENTS_KEEP_RUNNING="0")


@pytest.mark.parametrize("earlier", [[], ["A"]], ids=["first reply", "later reply"])
@pytest.mark.parametrize("ending", ["close", "reload", "kill"])
def test_work_cut_off_reopens_and_the_chat_goes_on(team, visit, model, earlier, ending):
    quick(model, "A", "B")
    gate = stuck(model)
    app = team()
    tab = visit(app.url)
    for name in earlier:
        tab.ask(name, f"Answer {name}.")
    done = {f"task {name}": "completed" for name in earlier} | {"fast": "completed"}
    tab.send("Stuck")
    gate.wait()
    until(lambda: app.statuses() == [done | {"slow": "running"}])
    expect(tab.chat).to_contain_text("Running")

    if ending == "reload":
        tab.reload()
    else:
        url = tab.page.url
        if ending == "kill":
            app.kill()
            app.start()
        tab.page.close()
        if ending == "close":
            until(lambda: app.statuses() == [done | {"slow": "interrupted"}])
        tab = visit(url)
    gate.open()

    expect(tab.chat).to_contain_text("Stuck")
    expect(tab.chat).to_contain_text("This reply was interrupted.")
    tab.open_panel()
    tab.expect_rows(done | {"slow": "interrupted"})
    tab.pick("slow")
    expect(tab.transcript).to_contain_text("had not finished" if ending == "kill" else "Half a")
    tab.ask("B", "Answer B.")
    tab.reload()
    tab.open_panel()
    tab.expect_rows(done | {"slow": "interrupted", "task B": "completed"})
    assert [questions(c) for c in app.conversations()] == [[*earlier, "Stuck", "B"]]
    assert len(model.asked("Stuck")) == 1
    assert "Fast answer." in json.dumps(model.asked("B")[0])


def test_a_question_is_saved_before_the_model_says_anything(team, visit, model):
    gate = model.gate()
    model.script["Hello?"] = [[gate]]
    app = team()
    visit(app.url).send("Hello?")
    gate.wait()
    until(lambda: [questions(c) for c in app.conversations()] == [["Hello?"]])


def test_stop_ends_the_subagents_and_the_next_message_works(team, visit, model):
    quick(model, "A", "B")
    gate = stuck(model)
    app = team()
    tab = visit(app.url)
    tab.open_panel()
    tab.send("Stuck")
    gate.wait()
    tab.expect_rows({"fast": "completed", "slow": "running"})
    tab.page.get_by_role("button", name="Stop").click()
    tab.expect_rows({"fast": "completed", "slow": "cancelled"})
    tab.ask("A", "Answer A.")
    tab.reload()
    tab.ask("B", "Answer B.")
    assert [questions(c) for c in app.conversations()] == [["Stuck", "A", "B"]]


def test_conversations_and_visits_keep_to_their_own(team, visit, model):
    quick(model, "A1", "A2", "A3", "B")
    app = team()
    tab = visit(app.url)
    tab.open_panel()
    tab.ask("A1", "Answer A1.")
    tab.new()
    tab.expect_rows({})
    tab.ask("B", "Answer B.")
    tab.expect_rows({"task B": "completed"})
    tab.click_history("A1")
    tab.expect_rows({"task A1": "completed"})
    for name in ("A2", "A3"):
        tab.reload()
        tab.ask(name, f"Answer {name}.")
    assert [list(found) for found in app.statuses()] == [
        ["task A1", "task A2", "task A3"],
        ["task B"],
    ]


def test_each_branch_shows_its_own_subagents_and_all_stay_saved(team, visit, model):
    quick(model, "One", "Two", "Other", "Fresh")
    app = team()
    tab = visit(app.url)
    tab.open_panel()

    def expect_tasks(*names):
        tab.expect_rows({f"task {name}": "completed" for name in names})

    tab.ask("One", "Answer One.")
    tab.ask("Two", "Answer Two.")
    tab.edit(1, "Other", "Answer Other.")
    expect_tasks("One", "Other")
    tab.chat.get_by_role("button", name="Previous").click()
    expect_tasks("One", "Two")
    tab.edit(0, "Fresh", "Answer Fresh.")
    expect_tasks("Fresh")
    tab.reload()
    tab.open_panel()
    expect_tasks("Fresh")
    tab.chat.get_by_role("button", name="Previous").click()
    expect_tasks("One", "Two")
    assert [list(found) for found in app.statuses()] == [
        ["task One", "task Two", "task Other", "task Fresh"]
    ]


@pytest.mark.parametrize("earlier", [[], ["B"]], ids=["first reply", "later reply"])
def test_a_click_just_after_enter_never_moves_work(team, visit, model, earlier):
    quick(model, "A", "B")
    stuck(model)
    app = team()
    tab = visit(app.url)
    tab.ask("A", "Answer A.")
    other = tab.conversation_id

    def send_and_click(name, value, *, running):
        tab.new()
        for message in earlier:
            tab.ask(message, f"Answer {message}.")
        tab.send("Stuck")
        if running:
            expect(tab.chat.get_by_role("button", name="slow")).to_contain_text("Running")
        seen = len(tab.frames)
        tab.set_input(f"chat_history_{name}", value())
        tab.wait_for_frame('"type": "clear"', seen)
        expect(tab.chat).not_to_contain_text("Stuck")
        expect(tab.chat).not_to_contain_text("was stopped")

    for running in (False, True):
        send_and_click("select", lambda: {"id": other}, running=running)
        expect(tab.chat).to_contain_text("Answer A.")
        send_and_click("new", lambda: 1, running=running)
    send_and_click("delete", lambda: {"id": tab.conversation_id}, running=True)
    tab.new()

    first, *rest = app.conversations()
    assert questions(first) == ["A"]
    assert [record.task for record in records_in(first)] == ["task A"]
    assert [questions(c) for c in rest] == [[*earlier, "Stuck"]] * 4
    assert [found["slow"] for found in app.statuses()[-2:]] == ["cancelled"] * 2


@pytest.mark.parametrize(("processes", "engine"), [(1, "postgres"), (2, "sqlite")])
def test_two_tabs_that_both_reply_lose_nothing(team, visit, model, request, processes, engine):
    quick(model, "Left", "Right", "More")
    model.script |= {
        "Start": [delegate("worker", "fetch"), "Fetched."],
        "fetch": [Call("fetch", {"word": "dne-eht", "times": 10_000}), "ok"],
    }
    env = {"SUBAGENTS_OWNER": "me", "SUBAGENTS_STORE": request.getfixturevalue(f"{engine}_url")}
    app = team(**env)
    second = app if processes == 1 else team(**env)
    left = visit(app.url)
    left.ask("Start", "Fetched.")
    query = f"?shinychat_conversation_id={left.conversation_id}"
    right, idle = visit(second.url + query), visit(second.url + query)

    left.ask("Left", "Answer Left.")
    idle.new()  # A stale tab that only leaves writes nothing.
    assert [questions(c) for c in app.conversations()] == [["Start", "Left"]]

    right.ask("Right", "Answer Right.")
    expect(right.notice).to_contain_text("changed in another tab")
    right.ask("More", "Answer More.")
    original, copy = app.conversations()
    assert (copy.id, copy.title) == (right.conversation_id, "Start (copy)")
    assert questions(original) == ["Start", "Left"]
    assert questions(copy) == ["Start", "Right", "More"]

    with closing(open_store(env["SUBAGENTS_STORE"])) as store:  # What the two share counts once.
        (used,) = wait_for(auditor(store).usage())
    assert used.requests == len(model.requests)

    left.delete("Start")
    right.reload()
    right.open_panel()
    right.expect_rows(dict.fromkeys(["fetch", "task Right", "task More"], "completed"))
    right.pick("fetch")
    right.transcript.get_by_role("button", name="fetch").click()
    right.transcript.get_by_role("button", name="Open all").click()
    expect(right.page.get_by_role("dialog")).to_contain_text("the-end")


def test_a_deleted_conversation_stays_deleted(team, visit, model):
    quick(model, "Late")
    model.script |= {
        "Start": [delegate("worker", "marker-in-task"), "Fetched."],
        "marker-in-task": [Call("fetch", {"word": "tluser-ni-rekram", "times": 10_000}), "ok"],
    }
    app = team()
    tab = visit(app.url)
    tab.ask("Start", "Fetched.")
    other = visit(tab.page.url)
    assert b"marker-in-result" in app.stored_bytes()

    tab.delete("Start")
    other.ask("Late", "Answer Late.")
    expect(other.notice).to_contain_text("was deleted")
    other.page.close()
    app.stop()
    assert app.conversations() == []
    assert b"marker-in" not in app.stored_bytes()


def test_after_a_failed_save_the_user_is_told_and_it_is_tried_again(team, visit, model):
    quick(model, "A", "B", "C")
    app = team()
    app.meets_faults = True
    tab = visit(app.url)
    tab.ask("A", "Answer A.")

    def change(statement):
        with closing(sqlite3.connect(app.database, timeout=30)) as db, db:
            db.execute(statement)

    change(
        "CREATE TRIGGER no_room BEFORE INSERT ON subagents_parts "
        "BEGIN SELECT RAISE(FAIL, 'database or disk is full'); END"
    )
    tab.send("B")
    expect(tab.chat).to_contain_text("Answer B.")
    expect(tab.notice.filter(has_text="Could not save conversation")).to_contain_text(
        "disk is full"
    )
    assert [questions(c) for c in app.conversations()] == [["A"]]

    change("DROP TRIGGER no_room")
    expect(tab.notice.filter(has_text="saved again")).to_be_visible()
    assert [questions(c) for c in app.conversations()] == [["A", "B"]]
    tab.ask("C", "Answer C.")
    tab.reload()
    expect(tab.chat.locator(".shiny-chat-user-message")).to_have_text(["A", "B", "C"])
    assert [list(found) for found in app.statuses()] == [["task A", "task B", "task C"]]


def test_retention_deletes_only_what_makes_room_and_says_so(serve, visit):
    app = serve(flags=["--max-store-mb", "0.1"])
    tab = visit(app.url)
    tab.ask("1 + 1", "= 2")
    tab.new()
    tab.ask("2 + 2 " + "x" * 100_000, "at most")
    expect(tab.notice).to_contain_text("so none was deleted")
    assert len(app.conversations()) == 2
    tab.new()
    tab.ask("3 + 3", "= 6")
    expect(tab.notice.filter(has_text="“1 + 1” was deleted")).to_be_visible()
    assert [conversation.title for conversation in app.conversations()] == ["3 + 3"]


def test_a_history_past_shinychats_default_limit_is_kept(serve, visit):
    app = serve()
    tab = visit(app.url)
    tab.ask("1 + 1", "= 2")
    tab.new()
    with closing(sqlite3.connect(app.database)) as db, db:
        db.execute("UPDATE subagents_conversations SET size_bytes = 1000000000")
    tab.ask("2 + 2", "= 4")
    assert len(app.conversations()) == 2


def test_a_title_that_arrives_in_mid_reply_does_not_erase_the_checkpoint(team, visit, model):
    quick(model, "A", "B")
    titling, gate = model.gate(), stuck(model)
    model.script["*"] = [[titling, "A title"]]
    app = team(SUBAGENTS_MODEL_TITLES="1")
    tab = visit(app.url)
    tab.ask("A", "Answer A.")
    tab.ask("B", "Answer B.")
    tab.send("Stuck")
    gate.wait()
    until(lambda: app.statuses()[0].get("fast") == "completed")
    titling.open()
    (titled,) = until(lambda: [c for c in app.conversations() if c.title == "A title"])
    assert questions(titled) == ["A", "B", "Stuck"]


def test_checkpoints_hold_the_apps_own_values_and_work_started_from_code(team, visit, model):
    model.script = {"Stuck": [[model.gate()]], "From code.": [["So far ", model.gate()]]}
    tab = visit(team("plain.py", GUARDED_STORE="file").url)
    tab.send("Stuck")
    model.gates[0].wait()
    tab.page.wait_for_url(lambda url: "conversation_id" in url)
    tab.reload()
    expect(tab.notice).to_contain_text("Restored mine.")

    tab.open_panel()
    tab.set_input("start", 1)
    tab.expect_rows({"From code.": "running"})
    tab.new()
    tab.click_history("Stuck")
    tab.reload()
    tab.open_panel()
    tab.expect_rows({"From code.": "cancelled"})


def test_an_apps_callback_that_needs_a_finished_reply_blocks_no_checkpoint(team, visit, model):
    model.script["Stuck"] = [[model.gate()]]
    app = team("plain.py", GUARDED_STORE="file", SAVE_LAST_REPLY="1")
    visit(app.url).send("Stuck")
    until(lambda: any("Stuck" in path.read_text() for path in app.folder.rglob("turns.jsonl")))
