"""What a release stored opens, whole. Neither a fixture nor what is expected of it may change.

Those of format 1 hold one conversation that the app saved, on a scripted model, until it was
killed. Records cut to size under another scope, a damaged line and a sign-in were then added.
"""

import json
import shutil
import time
from contextlib import closing

import psycopg
import pytest
from playwright.sync_api import expect
from shinychat.types import ConversationPartition

from subagents import Memory
from subagents._stores import tables_of
from subagents.records._archive import Archive
from subagents.storage import open_store

from .support.apps import ROOT, records_in
from .support.filed import auditor
from .support.model_server import Call, Prompt, delegate, echo
from .support.records import record
from .support.stores import query
from .support.tab import downloaded, file_in
from .support.visitors import signed_in
from .support.workbooks import BY_REGION, QUERY, cells_in

FOLDER = ROOT / "tests" / "fixtures" / "format-1"
FROZEN_APP = ROOT / "tests" / "browser" / "apps" / "frozen.py"
TEXT = (FOLDER / "records.json").read_bytes().decode()
CONVERSATION = json.loads((FOLDER / "conversation.json").read_bytes())
WHERE = ConversationPartition("chat", "user:me")
NOTE = "Bolts are in the north."


def within(old, new):
    """Later releases may add fields."""
    if isinstance(old, dict):
        return all(key in new and within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new))
    return old == new


def restored(folder, url):
    if url.startswith("sqlite"):
        shutil.copy(folder / "store.sqlite", url.removeprefix("sqlite:///"))
    else:
        with psycopg.connect(url) as db:
            db.execute((folder / "store.sql").read_bytes())
    return url


@pytest.fixture
def frozen_url(either_url):
    return restored(FOLDER, either_url)


def test_every_field_of_the_text_reads_and_a_save_keeps_it():
    stored, archive = json.loads(TEXT), Archive(TEXT)
    archive.add({"owner": "new"}, [record(1)], max_bytes=10**6)
    for opened in (Archive(TEXT), Archive(archive.value)):
        for index, section in enumerate(stored["scopes"]):
            lines = [line for line in stored["delegations"] if isinstance(line, dict)]
            wanted = [line["record"] for line in lines if line["scope"] == index]
            found = [item.record.model_dump(mode="json") for item in opened.items(section["scope"])]
            assert wanted
            assert within(wanted, found)
            assert opened.left_out(section["scope"]) == section["left_out"]
    assert "a damaged line" in archive.value


async def test_the_database_gives_back_all_that_it_holds(frozen_url):
    with closing(open_store(frozen_url)) as store:
        (listed,) = await store.list(WHERE)
        found = await store.get(WHERE, listed.id)
        assert found.values["subagents"] == TEXT
        assert within(CONVERSATION, found.model_dump(mode="json"))
        assert [note.text for note in await Memory(store, WHERE.scope).notes()] == [NOTE]
        sign_in = await tables_of(store).get_credentials(WHERE.scope, "gmail")
        assert sign_in["refresh_token"] == "not-a-token"
        await store.put(WHERE, found.model_copy(update={"id": "another"}))
        assert len(await store.list(WHERE)) == 2
    assert query(frozen_url, "SELECT owner FROM subagents_spending") == [(WHERE.scope,)]


async def test_what_the_release_stored_is_found_counted_and_encrypted(frozen_url):
    with closing(open_store(frozen_url)) as store:
        audit = auditor(store)
        (hit,) = (await audit.search("東京 filler")).hits
        records = await audit.records(hit.owner, hit.conversation_id)
        counted = {each.key: each.total_tokens for each in await audit.usage("agent")}
        del counted["lead"]
        assert sum(counted.values()) == sum(record.usage.total_tokens for record in records)
    assert "not-a-token" not in str(query(frozen_url, "SELECT * FROM subagents_credentials"))


async def test_the_notes_file_reads(tmp_path):
    (note,) = await Memory(shutil.copy(FOLDER / "notes.json", tmp_path), WHERE.scope).notes()
    assert (note.agent, note.text, note.importance) == ("worker", NOTE, 4)


def test_the_app_reopens_it(serve, visit, tmp_path):
    shutil.copy(FOLDER / "store.sqlite", tmp_path / "app.db")
    tab = visit(serve(env={"SUBAGENTS_OWNER": "me"}).url)
    tab.click_history("Check the stock")
    expect(tab.chat).to_contain_text("Take the bridge.")
    tab.open_panel()
    expect(tab.rows).to_have_count(15)
    expect(tab.rows.last).to_have_attribute("data-status", "interrupted")
    tab.pick("Count.")
    expect(tab.transcript).to_contain_text("東京, 🙂")
    expect(tab.transcript.get_by_role("cell", name="bolts")).to_be_visible()
    assert "filler the end" in tab.export("Markdown").read_text()
    tab.ask("2 + 2", "= 4")
    expect(tab.rows).to_have_count(16)


def test_schema_0006_keeps_its_files_and_its_waiting_job(serve, visit, model, either_url):
    url = restored(FOLDER.with_name("schema-0006"), either_url)
    query(url, f"UPDATE subagents_jobs SET changed_at = {time.time()}")  # or it would have expired
    model.script = {"Pay.": [None, echo], "Again.": [Call("run_sql", {"sql": QUERY}), echo]}
    env = {"SUBAGENTS_OWNER": "me", "SUBAGENTS_STORE": url, **model.env()}
    app = serve(FROZEN_APP, env=env)
    tab = visit(app.url)
    tab.click_history("Work")
    assert cells_in(downloaded(file_in(tab.chat, "totals.xlsx"))) == BY_REGION
    tab.page.get_by_role("button", name="Approve", exact=True).click()
    expect(tab.chat).to_contain_text("Paid the-payee.")
    tab.ask("@analyst Again.", "150.5")
    (judged,) = (each for each in records_in(app.conversations()[0]) if each.agent == "judge")
    assert (judged.outcome.data, judged.direct) == ({"approve": True}, True)


SETTINGS_0008 = {
    "SUBAGENTS_TRUST_PROXY": "true",
    "SUBAGENTS_MEMORY": "auto",
    "SUBAGENTS_SECRET_KEY": "the-key-of-a-fixture-and-of-nothing-else",
}


async def test_schema_0008_keeps_its_index_usage_log_and_sign_in(either_url, monkeypatch):
    monkeypatch.setenv("SUBAGENTS_SECRET_KEY", SETTINGS_0008["SUBAGENTS_SECRET_KEY"])
    with closing(open_store(restored(FOLDER.with_name("schema-0008"), either_url))) as store:
        audit = auditor(store)
        looks = {(look.who, look.action) for look in await audit.access_log("user:ada")}
        assert looks == {("user:ivy", "found")}
        (hit,) = (await audit.search("東京", agent="shelf")).hits
        assert hit.title == "I always want metric units. Shelve pears."
        # The second is of a conversation that was deleted.
        spent = {each.key: (each.total_tokens, each.thumbs_down) for each in await audit.usage()}
        assert spent == {"user:ada": (60, 1), "user:bo": (40, 0)}
        sign_in = await tables_of(store).get_credentials("user:ada", "calendar")
        assert sign_in == {"token": "not-a-token"}


def test_schema_0008_keeps_its_state_notes_feedback_and_link(
    serve, visit, new_context, model, either_url
):
    folder = FOLDER.with_name("schema-0008")
    model.first = {Prompt("You keep notes"): '{"facts": []}'}
    model.script = {"Pears?": [delegate("shelf", "pears"), echo]}
    env = {"SUBAGENTS_STORE": restored(folder, either_url), **SETTINGS_0008, **model.env()}
    app = serve(FROZEN_APP, env=env)
    tab = visit(app.url, new_context(extra_http_headers=signed_in("ada")))
    tab.click_history("I always want metric units")
    expect(tab.chat.locator("subagent-added")).to_have_text("Be brief.")
    expect(tab.chat.get_by_label("Note on your feedback")).to_have_value("Too few.")
    tab.ask("Pears?", "three, from 東京")  # with no question
    assert "Wants metric units." in json.dumps(model.asked("Pears?")[0])

    token = json.loads((folder / "links.json").read_bytes())[either_url.partition(":")[0]]
    reader = visit(f"{app.url}#share={token}", new_context(extra_http_headers=signed_in("cy")))
    expect(reader.page.get_by_role("dialog")).to_contain_text("three, from 東京")
