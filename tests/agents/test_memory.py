import asyncio

import pytest
from shinychat.types import FileConversationStore

from subagents import LeadAgent, Memory, Subagent
from subagents._stores import tables_of
from subagents.agents._memory import count_uses
from subagents.agents._relevance import by_relevance

from ..support.model_server import Call, delegate, echo

RECALL = Call("recall", {"query": "allergy"})


@pytest.fixture
def memory(store):
    return Memory(store, "a")


@pytest.fixture
def lead_for(client, model, store):
    model.script = {
        "Note.": [Call("remember", {"note": "Allergic to nuts.", "importance": 5}), echo],
        "Recall.": [RECALL, echo],
    }
    agents = [Subagent(name, "Helps.", remembers=True) for name in ("cook", "guide")]
    return lambda owner, **options: LeadAgent(
        client, subagents=agents, memory=owner and Memory(store, owner), **options
    )


async def answer(lead, agent, task):
    return (await lead.delegate(agent, task)).outcome.answer


async def test_notes_outlive_the_lead_and_belong_to_one_owner_and_agent(lead_for, memory, store):
    await answer(lead_for("a"), "cook", "Note.")
    assert "Allergic to nuts." in await answer(lead_for("a"), "cook", "Recall.")
    assert await answer(lead_for("b"), "cook", "Recall.") == "You have no notes."
    assert await answer(lead_for("a"), "guide", "Recall.") == "You have no notes."
    (note,) = await memory.notes()
    assert (note.agent, note.importance, note.uses) == ("cook", 5, 1)
    assert await Memory(store, "b").forget("cook", note.id) == 0
    assert await memory.notes() == [note]


async def test_a_subtask_and_all_below_it_read_and_change_nothing(lead_for, model, memory):
    await memory.remember("lead", "Allergic to nuts.")
    before = await memory.notes()
    write = Call("remember", {"note": "New.", "importance": 1})
    steps = [RECALL, write, Call("forget", {"id": before[0].id}), delegate("cook", "Note.")]
    model.script |= {"Go": [Call("subtask", {"task": "Part."}), echo], "Part.": [steps, echo]}
    reply = await lead_for("a", remembers=True, subtasks=True).chat_async("Go", echo="none")
    assert "Allergic to nuts." in reply.content
    assert reply.content.count("There is no tool named") == 3
    assert await memory.notes() == before


async def test_a_deleted_note_is_gone_from_the_disk(lead_for, model, memory, tmp_path):
    kept, note = [await memory.remember("cook", text) for text in ("kept", "marker-text")]
    model.script["Forget."] = [Call("forget", {"id": note.id}), echo]
    assert await answer(lead_for("a"), "cook", "Forget.") == "Forgotten."
    assert "no note" in await answer(lead_for("a"), "cook", "Forget.")
    assert await memory.notes() == [kept]
    assert b"marker-text" not in b"".join(f.read_bytes() for f in tmp_path.glob("store.db*"))
    assert await memory.forget("cook") == 1


async def test_parallel_writes_all_land_repeats_merge_and_the_least_valued_go_first(memory):
    await memory.remember("cook", "Vital.", 5)
    used = await memory.remember("cook", "Used", 1)
    await count_uses(memory, "cook", {used.id})
    await memory.remember("cook", "Unused", 1)
    await asyncio.gather(*(memory.remember("cook", f"Fact {n}") for n in range(97)))
    await memory.remember("cook", " vital ", 1)
    assert len(await memory.notes()) == 100
    await memory.remember("cook", "Newest", 1)
    notes = {note.text: note.importance for note in await memory.notes()}
    assert (len(notes), notes["Vital."]) == (100, 5)
    assert ("Used" in notes, "Newest" in notes, "Unused" in notes) == (True, True, False)
    assert by_relevance(await memory.notes(), "fact 42")[0].note.text == "Fact 42"


async def test_a_note_keeps_odd_text_but_no_secret(memory):
    await memory.remember(
        "cook", "a\0b\u2028😀 \ud800 Authorization: Bearer abcdef1234567890abcdef"
    )
    (note,) = await memory.notes("cook")
    assert note.text.startswith("a\0b\u2028😀 \ufffd")
    assert "abcdef" not in note.text


async def test_misuse_is_named(lead_for, memory, store, tmp_path):
    assert "nowhere to keep notes" in await answer(lead_for(None), "cook", "Note.")
    for text, importance in [(" ", 3), ("x" * 2001, 3), ("x", 6)]:
        with pytest.raises(ValueError, match="must be"):
            await memory.remember("cook", text, importance)
    with pytest.raises(ValueError, match="owner must be a name"):
        Memory(store, "")
    with pytest.raises(TypeError, match="cannot keep notes"):
        Memory(FileConversationStore(tmp_path), "a")
    with pytest.raises(ValueError, match="share the lead's notes"):
        Subagent("lead", "Leads.", remembers=True)


async def test_a_damaged_note_is_kept_and_blocks_no_other(memory, store):
    await tables_of(store).change_notes("a", "cook", lambda _: [{"text": 1}])
    note = await memory.remember("cook", "Fine.")
    assert await memory.notes() == [note]
    assert {"text": 1} in (await tables_of(store).get_notes("a"))["cook"]
    await memory.forget("cook")
    assert await tables_of(store).get_notes("a") == {}
