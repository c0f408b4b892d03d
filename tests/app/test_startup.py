import os
import socket
import subprocess
import sys

import pytest
import shinychat
from shiny.express._stub_session import ExpressStubSession
from shiny.session import session_context

from subagents import LeadAgent, SubagentsError, subagent_chat
from subagents.app import create_app
from subagents.app._settings import read_settings
from subagents.testing import ScriptedChat

from ..support.apps import COMMAND, ROOT


@pytest.fixture(autouse=True)
def own_store(monkeypatch, tmp_path):
    monkeypatch.setenv("SUBAGENTS_STORE", f"sqlite:///{tmp_path}/app.db")


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        ({"CHATLAS_CHAT_PROVIDER_MODEL": "gpt-4"}, '"provider/model"'),
        ({"CHATLAS_CHAT_PROVIDER_MODEL": "nope/x"}, "not a known chatlas provider"),
        ({"CHATLAS_CHAT_PROVIDER_MODEL": "openai/x"}, "OPENAI_API_KEY"),
        ({"CHATLAS_CHAT_PROVIDER_MODEL": "anthropic/x"}, "Set ANTHROPIC_API_KEY"),
        ({"CHATLAS_CHAT_PROVIDER_MODEL": "openai/"}, "name is missing"),
        ({"CHATLAS_CHAT_PROVIDER_MODEL": "azure-openai/x"}, "deployment_id"),
        ({"CHATLAS_CHAT_PROVIDER_MODEL": "google/x"}, 'pip install "chatlas[google]"'),
        ({"CHATLAS_CHAT_PROVIDER_MODEL": "openai/x", "CHATLAS_CHAT_ARGS": "{"}, "JSON object"),
        ({"SUBAGENTS_STORE": f"sqlite:///{os.devnull}/a.db"}, "Cannot create the store"),
        ({"SUBAGENTS_DISCLOSURE": "some"}, "SUBAGENTS_DISCLOSURE is not valid"),
        ({"SUBAGENTS_DAILY_COST": "0,500"}, "SUBAGENTS_DAILY_COST is not valid"),
        ({"SUBAGENTS_PRICES": "m=3,15"}, "SUBAGENTS_PRICES is not valid"),
        ({"SUBAGENTS_PRICES": '{"m": {"input": 3}}'}, "m: output: Field required"),
        ({"SUBAGENTS_DAILY_COST": "1,5"}, "SUBAGENTS_DAILY_COST is not valid"),
        ({"SUBAGENTS_ALLOWED_ORIGINS": "*"}, "'*' is not an address"),
        ({"SUBAGENTS_TRUST_PROXY": "maybe"}, "SUBAGENTS_TRUST_PROXY is not valid"),
    ],
)
def test_a_bad_setting_names_its_cause_in_one_line(monkeypatch, env, cause):
    monkeypatch.setitem(sys.modules, "google", None)  # as if it were not installed
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(SystemExit) as stopped:
        create_app()
    assert cause in str(stopped.value)
    assert "\n" not in str(stopped.value)


def only_line(*command, **env):
    done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    (line,) = (done.stdout + done.stderr).splitlines()
    return line


def test_both_commands_exit_with_that_line_alone():
    assert only_line(COMMAND, "run", "--model", "nope/x").startswith("subagents: Cannot use")
    shiny_run = (sys.executable, "-m", "shiny", "run", ROOT / "app.py")
    assert "SUBAGENTS_STORE" in only_line(*shiny_run, SUBAGENTS_STORE="nope")


def test_a_port_in_use_is_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        line = only_line(COMMAND, "run", "--port", str(taken.getsockname()[1]))
    assert "Try another --port" in line


def test_settings_read_as_people_type_them_and_a_key_alone_names_no_model(monkeypatch):
    env = {
        "OPENAI_API_KEY": "test",
        "MODEL": "openai/x",
        "SUBAGENTS_DISCLOSURE": " Outcomes\r",
        "SUBAGENTS_INSPECT_GROUPS": '["a", "b c"]',
        "SUBAGENTS_OWNER": "",
        "SUBAGENTS_DAILY_TOKENS": "1,500,000",
        "SUBAGENTS_DAILY_COST": " $2.50",
    }
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    found = read_settings()
    assert (found.model, found.owner, found.trust_proxy) == (None, None, False)
    assert (found.disclosure, found.inspect_groups) == ("outcomes", {"a", "b c"})
    assert (found.daily_replies, found.daily_tokens, found.daily_cost) == (None, 1_500_000, 2.5)
    monkeypatch.setenv("POSIT_PRODUCT", "CONNECT")
    assert read_settings().trust_proxy


async def send_directly(self, action):
    await self._session.send_custom_message("shinyChatMessage", action)


@pytest.mark.parametrize("change", ["the hook is gone", "there is a way round it"])
def test_with_a_shinychat_that_cannot_be_cleaned_nothing_starts(monkeypatch, change):
    if change == "the hook is gone":
        monkeypatch.delattr(shinychat.Chat, "_send_action")
    else:
        monkeypatch.setattr(shinychat.Chat, "_send_quickly", send_directly, raising=False)
    with pytest.raises(SystemExit, match="lacks the hook"):
        create_app()
    with session_context(ExpressStubSession()), pytest.raises(SubagentsError, match="the hook"):
        subagent_chat(lead=LeadAgent(ScriptedChat({})), requester=str, store="memory", owner="a")
