"""Each name on the Models page opens chatlas's own client, and that can lead and delegate."""

import json
import re

import pytest

from subagents import LeadAgent
from subagents.models._opening import open_chat

from ..support.apps import ROOT
from ..support.model_server import Call, delegate, echo
from .agents import ask, worker

ROWS = re.findall(
    r"^\| [^|]+ \| `([\w-]+(?:/MODEL)?)` \| (.*) \|$",
    (ROOT / "docs" / "models.md").read_text("utf-8"),
    re.MULTILINE,
)


def arguments_for(provider, server):
    """Those that lead to the local server."""
    azure = {"endpoint": server.root, "deployment_id": "test-model", "api_version": "2024-10-21"}
    return {
        "anthropic": {"kwargs": {"base_url": server.root}},
        "google": {"kwargs": {"http_options": {"base_url": server.root}}},
        "bedrock": {"base_url": server.root, "aws_region": "us-east-1", "kwargs": {"api_key": "a"}},
        "azure-openai-completions": azure,
        "ollama": {"base_url": server.root},
        "lmstudio": {"base_url": server.root},
        "openai-completions": {"base_url": server.url, "api_key": "none"},
    }.get(provider, {"base_url": server.url})


def test_the_table_is_read():
    assert len(ROWS) == 12


@pytest.mark.filterwarnings("ignore:.*not supported by most third-party backends")
@pytest.mark.parametrize(("name", "needs"), ROWS, ids=[name for name, _ in ROWS])
def test_a_documented_name_works(model, monkeypatch, name, needs):
    name = name.replace("MODEL", "test-model")
    for variable in re.findall(r"`(\w+_API_KEY)`", needs):
        monkeypatch.setenv(variable, "test")
    monkeypatch.setenv("CHATLAS_CHAT_PROVIDER_MODEL", name)
    arguments = arguments_for(name.partition("/")[0], model)
    monkeypatch.setenv("CHATLAS_CHAT_ARGS", json.dumps(arguments))
    client = open_chat(name)
    model.clients.append(client)
    model.script = {
        "Go": [delegate("worker", "Task."), echo],
        "Task.": [Call("look_up", {"key": "a"}), echo],
    }
    assert "found-a" in ask(LeadAgent(client, subagents=[worker]), "Go")
