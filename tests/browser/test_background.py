import json

from playwright.sync_api import expect

from ..support.model_server import Call, delegate, echo
from ..support.scripts import questions
from ..support.stores import query as rows_of
from ..support.waiting import until


def effects(app):
    return [line.split()[0] for line in (app.folder / "effects").read_text().splitlines()]


def test_a_job_outlives_its_tab_and_its_process(team, visit, model, postgres_url):
    gate = model.gate()
    model.script = {
        "Start": [delegate("digger", "Dig."), "It has begun."],
        "Dig.": [Call("step", {"name": "one"}), [gate, delegate("clerk", "Pay.")], "The **gold**."],
        "Pay.": [Call("pay", {"to": "ann"}), "Paid."],
        "How deep?": "Nine feet.",
        "News?": "It found gold.",
        "More?": "No more.",
    }
    env = {"SUBAGENTS_OWNER": "me", "SUBAGENTS_STORE": postgres_url}
    one, two = team("jobs.py", **env), team("jobs.py", **env)
    tab = visit(one.url)
    tab.ask("Start", "It has begun.")
    query = f"?shinychat_conversation_id={tab.conversation_id}"
    gate.wait()
    # A request does not wait for the last result to be stored.
    until(lambda: "took one" in str(rows_of(postgres_url, "SELECT progress FROM subagents_jobs")))
    tab.page.close()
    one.kill()
    gate.open()

    tab = visit(two.url)
    expect(tab.sidebar).to_contain_text("Needs approval")
    tab.click_history("Start")
    tab.page.get_by_role("button", name="Approve", exact=True).click()
    expect(tab.chat.locator("strong")).to_have_text(["gold"])
    until(lambda: two.statuses() == [{"Dig.": "completed", "Pay.": "completed"}])
    assert effects(two) == ["one", "paid-ann"]

    tab.ask("News?", "It found gold.")
    tab.go(two.url + query)
    tab.ask("More?", "No more.")
    assert json.dumps(model.asked("More?")).count("The **gold**.") == 1
    expect(tab.chat.locator("strong")).to_have_text(["gold"])

    tab.open_panel()
    tab.pick("Dig.")
    expect(tab.transcript).to_contain_text("another took up the work")
    tab.transcript.get_by_role("button", name="Ask more").click()
    tab.transcript.get_by_role("textbox", name="Follow-up question").fill("How deep?")
    tab.transcript.get_by_role("button", name="Ask", exact=True).click()
    expect(tab.transcript).to_contain_text("Nine feet.")
    assert "took one" in json.dumps(model.asked("How deep?"))
    until(lambda: two.statuses()[0].get("How deep?") == "completed")
    assert [questions(c) for c in two.conversations()] == [["Start", "News?", "More?"]]


def test_the_panel_follows_steers_stops_and_retries_a_job(team, visit, model):
    first, second, third = model.gate(), model.gate(), model.gate()
    model.script = {
        "Start": [[delegate("digger", "Dig."), delegate("digger", "Dig too.")], "Both began."],
        "Dig.": [["Digging here ", first, Call("step", {"name": "one"})]],
        "Go left.": [["Going left ", second]],
        "Dig too.": [[third]],
        "Hello": "Free to talk.",
        "*": "Done at last.",
    }
    app = team("jobs.py")
    tab = visit(app.url)
    tab.ask("Start", "Both began.")
    tab.ask("Hello", "Free to talk.")
    tab.open_panel()
    tab.pick("Dig.")
    expect(tab.transcript).to_contain_text("Digging here")
    tab.transcript.get_by_role("textbox", name="Message to the subagent").fill("Go left.")
    tab.transcript.get_by_role("button", name="Steer").click()
    expect(tab.transcript).to_contain_text("1 message waits")
    url = tab.page.url
    tab.page.close()
    app.restart()  # as for a deploy
    tab = visit(url)
    tab.open_panel()
    tab.pick("Dig.")
    expect(tab.transcript).to_contain_text("Going left")
    tab.transcript.get_by_role("button", name="Stop").click()
    tab.expect_rows({"Dig.": "cancelled", "Dig too.": "running"})
    tab.transcript.get_by_role("button", name="Retry").click()
    expect(tab.transcript).to_contain_text("Done at last.")

    third.abandoned.clear()
    tab.delete("Start")
    assert third.abandoned.wait(30)
    app.stop()
    assert (app.conversations(), b"Dig" in app.stored_bytes()) == ([], False)


def two_processes(team):
    return [team("jobs.py", SUBAGENTS_OWNER="me") for _ in range(2)]


def test_a_job_that_begins_a_copy_reports_there(team, visit, model):
    model.script = {"Start": [delegate("digger", "Dig."), "Begun."], "Dig.": "the-gold"}
    model.script["*"] = lambda question: f"Re {question}"
    one, two = two_processes(team)
    left = visit(one.url)
    left.ask("Hi", "Re Hi")
    right = visit(f"{two.url}?shinychat_conversation_id={left.conversation_id}")
    expect(right.chat).to_contain_text("Re Hi")
    left.ask("Left", "Re Left")
    right.page.bring_to_front()
    right.ask("Start", "the-gold")
    right.ask("News?", "Re News?")
    assert json.dumps(model.asked("News?")).count("the-gold") == 1


def test_a_delete_through_another_process_stops_a_reply(team, visit, model):
    gate = model.gate()
    model.script = {
        "Slow": [delegate("clerk", "Do.")],
        "Do.": [[gate, Call("step", {"name": "x"})]],
    }
    one, two = two_processes(team)
    tab = visit(one.url)
    tab.send("Slow")
    gate.wait()
    until(lambda: one.statuses() == [{"Do.": "running"}])
    tab.page.close()
    visit(two.url).delete("Slow")
    assert gate.abandoned.wait(30)
    assert (one.conversations(), (one.folder / "effects").exists()) == ([], False)


def test_without_keep_running_a_waiting_job_is_marked_and_not_deleted_for_room(team, visit, model):
    long = " ".join(map(str, range(55_000)))
    model.script = {
        "Start": [delegate("digger", "Dig."), f"Begun. {long}"],
        "Dig.": [Call("pay", {"to": "ann"})],
        "More": f"Large. {long}",
    }
    app = team("jobs.py", SUBAGENTS_KEEP_RUNNING="0", SUBAGENTS_MAX_STORE_MB="1")
    tab = visit(app.url)
    tab.ask("Start", "Begun.")
    tab.new()
    expect(tab.sidebar).to_contain_text("Needs approval")
    tab.ask("More", "Large.")
    expect(tab.notice).to_contain_text("none was deleted")
    assert len(app.conversations()) == 2


def test_a_jobs_question_and_its_state_outlast_its_process(team, visit, model):
    count = Call("count", {})
    model.script = {
        "Start": [delegate("counter", "Count."), delegate("asker", "Ask."), "It has begun."],
        "Count.": [count, echo],
        "Ask.": [count, Call("ask_user", {"question": "Which year?"}), count, echo],
        "Again": [delegate("counter", "Count."), echo],
    }
    app = team("jobs.py")
    tab = visit(app.url)
    tab.ask("Start", "It has begun.")
    question = tab.page.get_by_role("region", name="asker asks")
    expect(question).to_contain_text("Which year?")
    app.kill()
    app.start()
    tab.reload()
    question.get_by_role("textbox").fill("2024")
    question.get_by_role("button", name="Answer").click()
    expect(tab.chat).to_contain_text("222 | 2024 | 333")
    until(lambda: app.statuses()[0].get("Ask.") == "completed")
    expect(tab.sidebar).not_to_contain_text("Working")
    tab.reload()
    tab.ask("Again", "444")
