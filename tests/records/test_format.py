import json
import tracemalloc

import jsonschema
import pytest
from hypothesis import given, settings, strategies as st

from subagents.records._archive import Archive, NoRoom
from subagents.records._encoded import checksum
from subagents.records._format import decode, json_schema

from ..support.apps import ROOT
from ..support.records import record

SCOPE = {"chat_conversation_id": "c1"}
SCHEMA = json.loads((ROOT / "docs" / "format.schema.json").read_text())


def text_of(*records):
    archive = Archive()
    archive.add(SCOPE, list(records), max_bytes=10**7)
    return archive.value


def records_of(text):
    return [item.record for item in Archive(text).items(SCOPE)]


GOOD = text_of(record(1), record(2), record(3))


def test_the_text_is_json_with_one_delegation_to_a_line():
    odd = record(4, answer="a\u2028b\x85c\x00\r\n😀 \\u0000")
    text = text_of(record(1), odd)
    jsonschema.validate(json.loads(text), SCHEMA)
    assert len(text.splitlines()) == 4
    assert records_of(text) == [record(1), odd]


def test_the_documented_schema_is_the_real_one():
    assert json_schema() == SCHEMA


def test_a_new_delegation_changes_no_other_line():
    archive = Archive(GOOD)
    archive.add(SCOPE, [record(4)], max_bytes=10**7)
    before, after = GOOD.split("\n"), archive.value.split("\n")
    assert after[:-2] + after[-1:] == before


@pytest.mark.parametrize(
    "relay",
    [
        lambda text: json.dumps(json.loads(text)),
        lambda text: json.dumps(json.loads(text), indent=2, sort_keys=True),
        lambda text: text.replace("\n", "\r\n") + "\r\n",
        lambda text: "\ufeff" + text,
        json.loads,
    ],
)
def test_the_text_still_reads_after_another_program_has_laid_it_out(relay):
    assert records_of(relay(GOOD)) == [record(1), record(2), record(3)]


def test_a_truncated_text_gives_the_lines_that_are_whole():
    assert records_of(GOOD[:-50]) == [record(1), record(2)]


def test_a_carried_line_cannot_be_claimed_by_a_later_scope():
    archive = Archive(GOOD.replace('{"scope":0', '{"scope":1'))
    archive.add({"owner": "b"}, [record(9)], max_bytes=10**7)
    assert [item.record for item in Archive(archive.value).items({"owner": "b"})] == [record(9)]


def check_any(text):
    """It gives records or a named problem, and a save keeps both."""
    archive = Archive(text)
    before = (archive.items(SCOPE), archive.problems(SCOPE))
    assert any(before)
    try:
        archive.add(SCOPE, [record(99)], max_bytes=10**9)
    except NoRoom:
        assert archive.value == text
        return
    json.loads(archive.value.encode())
    assert len(records_of(archive.value)) == len(before[0]) + 1
    assert decode(archive.value).unreadable == decode(text).unreadable


ANY_TEXT = st.text(st.characters(exclude_categories=()))
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | ANY_TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(ANY_TEXT, inner),
    max_leaves=8,
)


@given(ANY_TEXT | ANY_JSON.map(json.dumps))
def test_any_text_gives_a_named_problem(text):
    check_any(text)


@settings(max_examples=500)
@given(st.integers(0, len(GOOD)), st.integers(0, 30), ANY_TEXT | ANY_JSON.map(json.dumps))
def test_any_damage_gives_records_or_a_named_problem(start, length, patch):
    check_any(GOOD[:start] + patch + GOOD[start + length :])


@pytest.mark.parametrize(
    "make",
    [
        lambda: "[" * 1_000_000,
        lambda: "[" * 1_000 + "]" * 1_000,
        lambda: GOOD.replace('"c1"', "[" * 600 + "]" * 600),
        lambda: GOOD.replace('"done"', '{"a":' * 100_000 + "1" + "}" * 100_000),
        lambda: GOOD.replace('"version":1', '"version":' + "9" * 100_000),
        lambda: GOOD.replace("\n]}", "\n,x" * 600_000 + "\n]}"),
        lambda: GOOD.replace('"transcript":[', '"transcript":[' + "0," * 300_000),
        lambda: GOOD.replace('"scopes":[', '"scopes":[' + "0," * 300_000),
    ],
)
def test_extreme_texts_are_read_in_memory_bounded_by_their_size(make):
    text = make()
    tracemalloc.start()
    try:
        Archive(text)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 40 * len(text) + 1_000_000
    check_any(text)


def test_damage_inside_a_transcript_is_found_on_opening():
    archive = Archive(GOOD.replace('"kind":"tool_call"', '"kind":"tool_cal', 1))
    assert [item.id for item in archive.items(SCOPE)] == ["d2", "d3"]
    assert archive.problems(SCOPE)


def test_a_bad_transcript_with_a_good_checksum_is_kept_and_reads_as_left_out():
    (item,) = Archive(text := text_of(record(1))).items(SCOPE)
    bad = item.json.replace('"transcript":[', '"transcript":[7,')
    archive = Archive(text.replace(item.json, bad).replace(item.crc32, checksum(bad)))
    (found,) = [item.record for item in archive.items(SCOPE)]
    assert (found.outcome, found.retention.transcript) == (record(1).outcome, "omitted")
    archive.add(SCOPE, [record(2)], max_bytes=10**7)
    assert bad in archive.value


def test_text_that_looks_like_a_transcript_stays_text():
    odd = record(1, answer=',"transcript":[]}')
    (item,) = Archive(text_of(odd)).items(SCOPE)
    assert (item.outline.outcome, item.outline.transcript, item.record) == (odd.outcome, (), odd)


@pytest.mark.parametrize(("answer", "is_ascii"), [("café 🙂", True), ("東京🙂" * 500, False)])
def test_a_few_wide_characters_are_escaped_and_many_are_not(answer, is_ascii):
    text = text_of(record(1, answer=answer))
    assert (text.isascii(), "🙂" in text) == (is_ascii, False)
    assert records_of(text) == [record(1, answer=answer)]
