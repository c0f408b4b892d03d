"""A search finds what was said, on both engines, and nothing that its requester may not see."""

import hashlib
import inspect
import json
import random
import re
from datetime import date
from pydoc_data.topics import topics

import pytest

from subagents import Audit, DelegationDisclosure, DisclosureError, SubagentsError
from subagents._stores import tables_of
from subagents.audit import _words
from subagents.records import Approval, Reference, ToolCall

from ..support.filed import THEN, audit_by, auditor, file, place_of, worked
from ..support.stores import ODD, query

TEXTS = {
    "accents": "Le café de Łódź, à Ørsted. Straße İstanbul",
    "cjk": "東京都の天気は晴れです。서울특별시 กรุงเทพมหานคร",
    "code": "def get_user(id): return db.users['a'].x_1 # C++ 100%",
    "apart": "get the user, and the quick fox that is brown",
    "phrase": "the quick\n  brown fox",
    "scripts": "ПРИВЕТ мир, हिन्दी भाषा, \uff26\uff35\uff2c\uff2c width 🙂",
    "json": json.dumps({"letter": "Sir,\nRefund\tme: привет 😀 C:\\temp"}),
    "marks": "مُحَمَّد שָׁלוֹם hy\xadphen",
    "far": "é " * 9_997 + "distant words",
    "long": "a" * 70 + "b",
}
QUERIES = {
    "cafe lodz ORSTED": ["accents"],
    "CAFÉ strasse istanbul": ["accents"],
    "cafe\u0301": ["accents"],
    "天気": ["cjk"],
    "京都の": ["cjk"],
    "す": ["cjk"],
    "京天": [],
    "특별": ["cjk"],
    "มหานคร": ["cjk"],
    "get_user": ["code"],
    "get_use": ["code"],
    "user": ["code", "apart"],
    "ser": [],
    "db.users['a']": ["code"],
    "c++ 100%": ["code"],
    "x_1": ["code"],
    "quick brown": ["apart", "phrase"],
    '"quick brown"': ["phrase"],
    "“quick brown” fox": ["phrase"],
    "th": [],
    "привет हिन्दी full": ["scripts"],
    "🙂": ["scripts"],
    "refund me C:\\temp": ["json"],
    "محمد שלום hyphen": ["marks"],
    '"distant words"': ["far"],
    "a" * 70 + "b": ["long"],
    "a" * 70 + "c": [],
    # To one engine or the other, each of these is an operator.
    "fox OR cafe": [],
    "fox NOT quick": [],
    "NEAR(quick fox)": [],
    "fox* | cafe:* & !x": [],
    'words:"fox': [],
    "fox\\": [],
    ODD: [],
}


async def tasks_found(audit, words="", **filters):
    found = await audit.search(words, agent=filters.pop("agent", "worker"), limit=100, **filters)
    records = {}
    for hit in found.hits:
        records |= {r.delegation_id: r for r in await audit.records(hit.owner, hit.conversation_id)}
    return sorted(records[hit.delegation_id].task for hit in found.hits)


async def test_what_a_query_finds(store):
    await file(store, "user:a", *(worked(text, task=f"#{name}") for name, text in TEXTS.items()))
    mine = audit_by(store, "user:a")
    found = {words: await tasks_found(mine, words) for words in QUERIES}
    assert found == {words: sorted(f"#{n}" for n in names) for words, names in QUERIES.items()}
    (hit,) = (await mine.search("strasse")).hits
    assert (hit.step, hit.snippet) == (1, ("Le café de Łódź, à Ørsted. ", "Straße", " İstanbul"))


async def test_any_run_of_words_from_real_prose_and_code_finds_its_source(store):
    texts = [*list(topics.values())[:12], inspect.getsource(json.decoder), inspect.getsource(re)]
    records = [worked(text) for text in texts]
    await file(store, "user:a", *records)
    chance = random.Random(1)
    for record in records * 2:
        words = record.transcript[1].result.replace('"', " ").split()
        typed = " ".join(words[chance.randrange(len(words) - 3) :][:3])[:200]
        hits = (await audit_by(store, "user:a").search(typed)).hits
        assert record.delegation_id in [hit.delegation_id for hit in hits], typed


async def test_filters(store):
    paid = ToolCall(name="pay", arguments="{}", result="ok")
    records = [
        worked("pear", task="early", day=-1),
        worked("pear", task="failed", status="failed"),
        worked("pear", paid, task="paid", day=1),
        worked("pear", task="other", agent="poet", model="P/large"),
    ]
    await file(store, "user:a", *records, asked="A pear?", answered="No plum.")
    mine = audit_by(store, "user:a")
    assert await tasks_found(mine, "pear", status="failed") == ["failed"]
    assert await tasks_found(mine, tool="pay") == ["paid"]
    assert await tasks_found(mine, agent="poet", model="P/large") == ["other"]
    assert await tasks_found(mine, since=THEN.date(), until=THEN.date()) == ["failed"]
    assert await tasks_found(mine, "pear", until=date(2026, 3, 1)) == ["early"]
    in_chat = [(await mine.search(word, agent="lead")).hits for word in ("pear", "plum", "lead")]
    assert [[(h.agent, h.question) for h in hits] for hits in in_chat] == [
        [("user", 0)],
        [("lead", 0)],
        [],
    ]
    first = await mine.search("pear", limit=2)
    assert (first.hits[0].delegation_id, first.has_more) == (records[2].delegation_id, True)


async def test_a_wrong_search_is_named(store):
    causes = {
        "at most 200": {"words": "x" * 201},
        "one of completed": {"status": "broken"},
        "datetime.date": {"since": "2026-01-01"},
        "is after": {"since": date(2026, 2, 1), "until": date(2026, 1, 1)},
        "from 1 to": {"limit": 0},
    }
    for cause, arguments in causes.items():
        with pytest.raises((TypeError, ValueError), match=cause):
            await auditor(store).search(**arguments)


async def test_what_is_withheld_gives_no_hit_snippet_or_count(store):
    hidden = [worked("the hidden step", day=1) for _ in range(3)]
    await file(store, "user:a", *hidden, worked(answer="the hidden answer"), asked="My question")
    nothing = await auditor(store).search("absent")

    for stranger in (audit_by(store, "user:b"), auditor(store, sees="none")):
        for words in ("hidden", "question", ""):
            assert await stranger.search(words, limit=1) == nothing
        assert await stranger.usage() == []
        for conversation_id in ("c1", "none"):
            with pytest.raises(DisclosureError, match="no such conversation, or you may not"):
                await stranger.records("user:a", conversation_id)
    assert await auditor(store).access_log() == []

    outcomes = auditor(store, sees="outcomes")
    assert await outcomes.search("step") == await outcomes.search(tool="look_up") == nothing
    found = await outcomes.search("hidden", limit=1)
    assert ([hit.snippet[2] for hit in found.hits], found.has_more) == ([" answer"], False)
    # An owner who may see no subagent still finds their own words.
    own = await audit_by(store, "user:a", sees="none").search("")
    assert {hit.agent for hit in own.hits} == {"user", "lead"}


async def test_a_policy_of_ones_own_decides_by_its_own_scope(store):
    await file(store, "user:a", worked("pear"))
    await file(store, "user:b", worked("pear"))
    policy = DelegationDisclosure(lambda team, scope: scope["owner"] in team)
    audit = Audit(store, disclosure=policy, requester=["user:b"], name="lead-of-b")
    assert [hit.owner for hit in (await audit.search("pear")).hits] == ["user:b"]
    assert [figures.key for figures in await audit.usage()] == ["user:b"]


async def test_large_results_and_more_words_than_an_index_takes(store):
    text = "filler " * 30_000 + "needle"
    reference = Reference(sha256=hashlib.sha256(text.encode()).hexdigest(), characters=len(text))
    call = ToolCall(name="fetch", arguments="{}", result="filler", reference=reference)
    many = " ".join(f"word{number}x" for number in range(150_000))
    assert len(many) > 1024**2 > _words.MAX_INDEXED_BYTES
    await file(store, "user:a", worked(call, task="large"), worked(many, task="many"))
    await tables_of(store).put_result(place_of("user:a"), "c1", reference.sha256, text)
    mine = audit_by(store, "user:a")
    assert await tasks_found(mine, "needle") == ["large"]
    assert await tasks_found(mine, "word149999x") == ["many"]


async def test_the_index_follows_changes_and_deletion(store, store_url, tmp_path):
    kept, mine = worked("quince"), audit_by(store, "user:a")
    await file(store, "user:a", worked("medlarword"), kept)
    await file(store, "user:a", worked("damson"), id="c2")
    assert len((await mine.search("medlarword")).hits) == 1
    await file(store, "user:a", worked("medlarword sloe"), kept)
    assert [len((await mine.search(w)).hits) for w in ("medlarword", "sloe", "quince")] == [1, 1, 1]
    await store.delete(place_of("user:a"), "c1")
    assert (await mine.search("quince")).hits == []
    assert query(store_url, "SELECT count(*) FROM subagents_words") == [(3,)]
    assert not any(b"edlarword" in path.read_bytes() for path in tmp_path.glob("store.db*"))


async def test_approvals_say_who_decided_on_which_arguments(store):
    edited = Approval(status="edited", by="a", at=THEN, arguments='{"amount": 5}')
    call = ToolCall(name="pay", arguments='{"amount": 500}', result="ok", approval=edited)
    await file(store, "user:a", worked("plain", call), worked("plain"))
    (hit,) = (await auditor(store).search(approvals=True)).hits
    assert (hit.step, hit.call) == (2, call)
    assert (await auditor(store).search(approvals=True, tool="look_up")).hits == []
    assert (await auditor(store, sees="outcomes").search(approvals=True)).hits == []


async def test_each_look_is_noted_and_nothing_is_shown_if_it_cannot_be(store, store_url):
    record = worked("pear")
    await file(store, "user:a", record)
    mine = audit_by(store, "user:a")
    await mine.search("pear")
    await mine.records("user:a", "c1")
    await auditor(store).search("pear")
    await auditor(store).records("user:a", "c1")
    await store.delete(place_of("user:a"), "c1")
    looks = {(k.who, k.action, k.conversation_id, k.delegation_id) for k in await mine.access_log()}
    assert looks == {
        ("user:eve", "found", "c1", record.delegation_id),
        ("user:eve", "opened", "c1", None),
    }
    assert await audit_by(store, "user:b").access_log() == []

    await file(store, "user:a", record)
    query(store_url, "ALTER TABLE subagents_access RENAME TO gone")
    for look in (auditor(store).search("pear"), auditor(store).records("user:a", "c1")):
        with pytest.raises(SubagentsError, match="access log could not be written"):
            await look
    assert len((await mine.search("pear")).hits) == 1
