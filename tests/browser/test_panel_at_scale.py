"""A conversation of 1,000 delegations that fills the 16 MiB cap."""

import json
from contextlib import closing

from playwright.sync_api import expect
from shinychat.types import ConversationPartition

from subagents.records._archive import Archive
from subagents.runtime._threads import wait_for
from subagents.storage import open_store

from ..support.model_server import delegate
from ..support.records import record


def fill(app):
    (conversation,) = app.conversations()
    archive = Archive(conversation.values["subagents"])
    (scope,) = archive.scopes_of(conversation.id)
    records = [record(n, result=f"inner-{n} " + "filler " * 2250) for n in range(998)]
    long = record(998, steps=100)
    steps = [
        step.model_copy(update={"name": f"step_{n}"})
        for n, step in enumerate(long.transcript[1:-1], 1)
    ]
    records.append(long.model_copy(update={"transcript": (long.transcript[0], *steps)}))
    archive.add(scope, records, max_bytes=16 * 1024**2)
    assert len(archive.value) > 15 * 1024**2
    conversation.values["subagents"] = archive.value
    with closing(open_store(f"sqlite:///{app.database}")) as store:
        wait_for(store.put(ConversationPartition("chat", "user:me"), conversation))


def test_only_what_is_asked_for_or_has_changed_is_sent(team, visit, model):
    model.script = {"*": [delegate("worker", "Work."), "Done."], "Work.": "ok"}
    app = team(SUBAGENTS_OWNER="me")
    first = visit(app.url)
    first.ask("Go", "Done.")
    url = first.page.url
    first.page.close()
    fill(app)

    tab = visit(url)
    tab.open_panel()
    expect(tab.rows).to_have_count(1000)
    assert sum(map(len, tab.frames)) < 600_000
    tab.pick("task 7")
    tab.wait_for_frame("inner-7 ")
    assert sum("inner-" in frame for frame in tab.frames) == 1

    tab.pick("task 998")
    cards = tab.transcript.get_by_role("button", name="step_")
    expect(cards).to_have_count(40)
    tab.transcript.get_by_role("button", name="Show later steps (60 more)").click()
    expect(cards).to_have_count(80)
    tab.panel.get_by_role("searchbox").fill("step_90")
    expect(tab.rows).to_have_count(1)
    tab.rows.first.click()
    expect(cards).to_have_count(11)
    tab.transcript.get_by_role("button", name="Show earlier steps (89 more)").click()
    expect(cards.first).to_contain_text("step_50")
    tab.panel.get_by_role("searchbox").fill("")
    expect(tab.rows).to_have_count(1000)

    seen = len(tab.frames)
    tab.send("Again")
    # By count: any other unmet `expect` snapshots the whole page, which holds it up for seconds.
    expect(tab.rows.nth(1000).and_(tab.page.locator("[data-status=completed]"))).to_have_count(1)
    lists = [
        json.loads(f)["custom"]["subagents-list"]
        for f in tab.frames[seen:]
        if "subagents-list" in f
    ]
    assert len({key for message in lists for key in message["rows"]}) == 1
