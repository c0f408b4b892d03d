"""A user's own specialist can do what the Gmail one does."""

import pytest

from subagents import CodeAgent, Memory, SubagentsError, current_agent, run_agents_async


async def calendar(task: str) -> str:
    """Reads a calendar."""
    sign_in = await current_agent().credentials("calendar")
    if sign_in is None:
        raise SubagentsError("Sign in first.")
    return f"Read as {sign_in['account']}."


async def outcome_for(memory):
    (record,) = await run_agents_async([(CodeAgent(calendar), "Today?")], memory=memory)
    assert "the-token" not in record.model_dump_json()
    return record.outcome.answer or record.outcome.error


async def test_a_sign_in_is_its_owners_alone_until_it_is_deleted(store, tmp_path):
    mine = Memory(store, "me")
    await mine.set_credentials("calendar", {"account": "old", "token": "the-token"})
    await mine.set_credentials("calendar", {"account": "é\x00", "token": "the-token"})
    assert await outcome_for(mine) == "Read as é\x00."
    for other in (Memory(store, "you"), Memory(tmp_path / "notes.json", "me"), None):
        assert await outcome_for(other) == "Sign in first."
    await mine.set_credentials("calendar", None)
    assert await outcome_for(mine) == "Sign in first."
    assert not any(b"the-token" in file.read_bytes() for file in tmp_path.glob("store.db*"))


@pytest.mark.parametrize(
    ("service", "credentials", "message"),
    [
        ("", {}, "1 to 100 characters"),
        ("a\x00", {}, "1 to 100 characters"),
        ("a", "token", "must be a mapping"),
        ("a", {"key": object()}, "only JSON values"),
        ("a", {"key": "x" * 100_000}, "at most 100,000 bytes"),
    ],
    ids=["no name", "odd name", "text", "object", "large"],
)
async def test_what_cannot_be_kept_is_refused(store, service, credentials, message):
    with pytest.raises((TypeError, ValueError), match=message):
        await Memory(store, "me").set_credentials(service, credentials)


async def test_a_notes_file_says_that_it_keeps_none(tmp_path):
    with pytest.raises(TypeError, match="open_store"):
        await Memory(tmp_path / "notes.json", "me").set_credentials("a", {})
