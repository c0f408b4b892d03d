"""`.env`, misspelt variables, a user's own app under doctor, and the health route."""

import codecs
import os
import subprocess
import sys

import httpx
import pytest

from subagents import LeadAgent, Memory
from subagents.app._agents import BUILT_IN, gather_agents
from subagents.app._env import load_env, misspellings
from subagents.app._settings import Settings
from subagents.specialists import research_team

from ..support.apps import ROOT
from ..support.stores import query
from ..support.waiting import until

FACTORY = """
from dataclasses import dataclass
from subagents.app import create_app

@dataclass
class Unhashable:
    def __call__(self) -> int:
        "Counts."

def build():
    return create_app(tools=[Unhashable()])
"""
READ = {"PYTHON_DOTENV_DISABLED": "", "SUBAGENTS_STORE": None}


@pytest.mark.parametrize(
    "written",
    [
        b"SUBAGENTS_STORE=sqlite:///${a}.db",
        codecs.BOM_UTF8 + b"SUBAGENTS_STORE=sqlite:///${a}.db\r\n",
        "# é\r\nexport SUBAGENTS_STORE = 'sqlite:///${a}.db'  # here\r\n".encode("utf-16"),
    ],
)
def test_a_command_reads_env_as_people_save_it(cli, tmp_path, monkeypatch, written):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").write_bytes(written)
    assert f"There is no store at {tmp_path}/${{a}}.db" in cli("list", env=READ, code=1)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("KEY='the-secret", "Is a quote left open"),
        ("the-secret", "is not NAME=value"),
        ("set KEY the-secret", "is not NAME=value"),
        ("KEY:the-secret=", "is not NAME=value"),
        ('$env:KEY = "the-secret"', "is not NAME=value"),
        ("//KEY=the-secret", "starts with #"),
        ("KEY=“the-secret”  # pasted", "curly quotes"),
        ("KEY=the-secret\u200b", "invisible character"),
        ("\ufeffKEY=the-secret", "invisible character"),
        ('KEY="the-secret\nOTHER=b"', "takes in the next variable"),
        (r'KEY="sqlite:///C:\the-secret"', "Windows path"),
        (r'KEY="the-secret\agents"', "Windows path"),
        (r"KEY='\\server\the-secret'", "Windows path"),
        (r'KEY="~\the-secret"', "Windows path"),
        (r'KEY="C:\\apps\the-secret"', "Windows path"),
    ],
)
def test_a_bad_line_is_named_and_not_quoted(tmp_path, monkeypatch, caplog, line, said):
    monkeypatch.setattr(os, "environ", {})
    (tmp_path / ".env").write_text(f"A=1\n\n{line}\nB=2\n", "utf-8")
    assert load_env(tmp_path) == ["A", "B"]
    output = caplog.text
    assert ("Line 3 of" in output, said in output, "the-secret" in output) == (True, True, False)


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ("A=1\nSUBAGENTS_TITLE='the-secret", "Is a quote left open"),
        ('A=1\nB="the-secret\nSUBAGENTS_TITLE=b"', "takes in the next variable"),
        ("SUBAGENTS_TITLE=a\nSUBAGENTS_TITLE=the-secret", "a second value"),
    ],
)
def test_a_doubt_about_a_setting_is_an_error(cli, tmp_path, monkeypatch, lines, said):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").write_text(lines)
    output = cli("list", env=READ, code=1)
    assert ("Line 2 of" in output, said in output, "the-secret" in output) == (True, True, False)


def test_the_last_value_of_another_variable_is_used(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(os, "environ", {})
    (tmp_path / ".env").write_text("DEBUG=0\nDEBUG=1")
    load_env(tmp_path)
    assert (os.environ["DEBUG"], "gives DEBUG a second value" in caplog.text) == ("1", True)


@pytest.mark.parametrize(
    ("written", "value"),
    [
        (r"A=C:\new\agents", r"C:\new\agents"),
        (r'A="C:\\new\\agents"', r"C:\new\agents"),
        (r'A="Plan B:\nwait"', "Plan B:\nwait"),
        ('A="BEGIN\nQQ==\nEND"', "BEGIN\nQQ==\nEND"),
        ("A='“Ask”'", "“Ask”"),
        ('A="BEGIN\nQUI="', "BEGIN\nQUI="),
        ('A="A:\nyes"', "A:\nyes"),
        (r'A="\\d+\\b"', r"\d+\b"),
        ("A=1\nA=1", "1"),
        ("A=\nA=1", "1"),
        ("PYTHON_DOTENV_DISABLED=0\nA=1", "1"),
    ],
)
@pytest.mark.parametrize("switch", ["0", "False"])
def test_a_value_that_is_in_no_doubt_is_read(tmp_path, monkeypatch, caplog, written, value, switch):
    monkeypatch.setattr(os, "environ", {"PYTHON_DOTENV_DISABLED": switch})
    (tmp_path / ".env").write_text(written, "utf-8")
    load_env(tmp_path)
    assert (os.environ["A"], caplog.text) == (value, "")


def test_an_env_file_that_is_not_read_is_named(cli, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env.txt").write_text("A=1")
    cli("list", env=READ, code=1)
    assert ".env.txt is not read" in caplog.text
    (tmp_path / ".env").symlink_to("moved")
    assert ".env cannot be read" in cli("list", env=READ, code=1)


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere, variables are always Unicode.")
def test_a_value_that_the_locale_cannot_hold_is_named(tmp_path):
    (tmp_path / ".env").write_text("TITLE=Café", "utf-8")
    env = os.environ | {"PYTHON_DOTENV_DISABLED": "", "LC_ALL": "C", "PYTHONUTF8": "0"}
    command = [sys.executable, "-m", "subagents", "list"]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert ("Set PYTHONUTF8=1" in done.stderr, "Traceback" in done.stderr) == (True, False)


def test_the_checkouts_app_has_every_built_in_agent(cli):
    output = cli("doctor", "--app", ROOT / "app.py")
    assert ", ".join(agent.name for agent in BUILT_IN if agent is not research_team) in output


def test_the_app_and_doctor_read_the_one_beside_it_and_a_variable_wins(cli, serve, tmp_path):
    cli("new", tmp_path / "mine")
    file = tmp_path / "mine" / "app.py"
    (file.parent / ".env").write_text("SUBAGENTS_STORE=wrong\nSUBAGENTS_DAILY_COSTS=1")
    (file.parent / "storage.py").write_text("raise SystemExit('not ours')")
    assert (
        "Did you mean SUBAGENTS_DAILY_COST?" in serve(file, env={"PYTHON_DOTENV_DISABLED": ""}).log
    )

    output = cli("doctor", "--app", file, env={"PYTHON_DOTENV_DISABLED": ""})
    for said in (
        "Did you mean SUBAGENTS_DAILY_COST?",
        "calculate, count_stock",
        "calculator, clerk",
    ):
        assert said in output
    file.write_text(file.read_text().replace("tools=[count_stock]", "tools=[]"))
    assert "count_stock" in cli("doctor", "--app", file).partition("clerk.md")[2]
    file.write_text("import subagents, nowhere")
    assert "No module named 'nowhere'" in cli("doctor", "--app", file, code=1)


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("SUBAGENTS_STOER", "SUBAGENTS_STORE?"),
        ("SUBAGENT_STORE", "SUBAGENTS_STORE?"),
        ("SUBAGENTS_MODEL", "CHATLAS_CHAT_PROVIDER_MODEL?"),
        ("SUBAGENTS_SECRETKEY", "SUBAGENTS_SECRET_KEY?"),
        ("SUBAGENTS_ZZZ", "list of settings."),
    ],
)
def test_a_misspelt_variable_gets_a_suggestion(monkeypatch, name, advice):
    assert list(misspellings()) == []
    monkeypatch.setenv(name, "the-value")
    (warning,) = misspellings()
    assert warning.startswith(name)
    assert warning.endswith(advice)


def test_health_tells_of_the_store_and_nothing_else(serve, postgres_url):
    app = serve(env={"SUBAGENTS_STORE": postgres_url})

    def health():
        response = httpx.get(f"{app.url}health", trust_env=False)
        return response.status_code, response.json()

    assert health() == (200, {"store": "ok", "jobs": "unused"})
    query(postgres_url, "ALTER TABLE subagents_leases RENAME TO away")
    until(lambda: health() == (503, {"store": "failing", "jobs": "unused"}))
    query(postgres_url, "ALTER TABLE away RENAME TO subagents_leases")
    until(lambda: health()[0] == 200)


def test_an_app_made_by_a_factory_has_the_env_beside_app_py(serve, tmp_path):
    (tmp_path / "pkg").mkdir()
    (tmp_path / "pkg" / "build.py").write_text(FACTORY)
    (tmp_path / "app.py").write_text("from pkg.build import build\napp = build()")
    (tmp_path / ".env").write_text("SUBAGENTS_DAILY_COSTS=1")
    assert "Did you mean" in serve(tmp_path / "app.py", env={"PYTHON_DOTENV_DISABLED": ""}).log


@pytest.mark.parametrize("is_on", [False, True])
async def test_a_setting_makes_the_research_team_review_its_work(
    model, client, store, monkeypatch, is_on
):
    monkeypatch.setenv("SUBAGENTS_SELF_IMPROVING", str(is_on))
    model.script = {"*": '{"issues": [], "notes": []}'}
    agents = gather_agents(Settings(), [research_team], has_model=True).all
    lead = LeadAgent(client, subagents=agents, memory=Memory(store, "me"))
    await lead.delegate(research_team.name, "Why is the sky blue?")
    await lead.finish()
    assert ("lessons" in [record.agent for record in lead.get_delegations()]) == is_on
