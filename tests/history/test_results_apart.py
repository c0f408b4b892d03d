"""Large results, where the conversation's store has no place for them."""

import json
import shutil

import pytest
from shinychat.types import FileConversationStore

from subagents import DelegationDisclosure, LeadAgent, Subagent, mask_secrets, subagent_chat_history

from ..support.model_server import Call

KEY = "sk-ant-api03-" + "a1B2" * 20
LARGE = "line\r\n\u2028é " * 10_000 + "the end"


def fetch() -> str:
    """Returns much."""
    return f"{KEY} {LARGE}"


def history(client, results):
    policy = DelegationDisclosure(lambda *_: True, mask_secrets)
    worker = Subagent("worker", "Works.", tools=[fetch])
    lead = LeadAgent(client, subagents=[worker], delegation_disclosure=policy)
    lead.conversation_id = "../c 1"
    return lead, subagent_chat_history(lead=lead, requester=lambda: "a", results=results)


@pytest.mark.parametrize("kind", ["folder", "file store", "open_store"])
async def test_it_is_a_reference_that_opens_later(model, client, store, tmp_path, kind):
    folder = tmp_path / "results"
    results = {"folder": folder, "file store": FileConversationStore(folder)}.get(kind, store)
    model.script = {"Go": [Call("fetch", {}), "Done."]}
    lead, saved = history(client, results)
    record = await lead.delegate("worker", "Go")
    values, reference = saved.on_save({}), record.transcript[1].reference
    assert len(json.dumps(values)) < 20_000

    _, reopened = history(client, results)
    reopened.on_restore(values)
    text = await reopened.open_result(record.delegation_id, reference)
    assert (text.endswith(LARGE), KEY in text) == (True, False)

    if kind == "folder":
        (file,) = folder.glob("*/*")
        file.write_text("changed")
        assert await reopened.open_result(record.delegation_id, reference) is None
        shutil.rmtree(folder)
        assert await reopened.open_result(record.delegation_id, reference) is None


def test_a_url_is_not_taken_for_a_folder(client):
    with pytest.raises(TypeError, match="open_store"):
        history(client, "sqlite:///results.db")
