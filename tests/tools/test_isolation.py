import asyncio
import os
import subprocess
import sys
import threading

import psutil
import pytest

from subagents import CodeAgent, LeadAgent, Subagent, isolated, run_agent, run_agents
from subagents.specialists import calculator, clock, search, weather
from subagents.tools import _isolation

from ..support.apps import ROOT
from ..support.faulty import misbehave
from ..support.model_server import Call, echo
from ..support.waiting import eventually, until

AGENT = CodeAgent(isolated(misbehave, max_memory_mb=300))


def alive(folder):
    def lives(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [path.name for path in folder.iterdir() if lives(int(path.name))]


def test_hangs_and_a_crash_end_only_their_own_tasks_and_leave_no_process(tmp_path):
    hows = [*["hang"] * 5, "crash", "work"]
    records = run_agents(
        [(AGENT, {"how": how, "folder": str(tmp_path)}) for how in hows], timeout=5
    )
    assert [r.outcome.status for r in records] == [*["timed_out"] * 5, "failed", "completed"]
    assert "signal 11" in records[5].outcome.error
    assert len(list(tmp_path.iterdir())) == 13
    until(lambda: not alive(tmp_path))


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ("grow", "It ran out of memory, at its limit of 300 MB."),
        ("exit", "Its process exited with 3."),
        ("flood", "Its result is over 64 MB."),
        ("raise", "KeyError: 'pear'"),
    ],
)
def test_the_cause_is_in_the_record(tmp_path, how, cause):
    assert (
        run_agent(AGENT, {"how": how, "folder": str(tmp_path)}, timeout=60).outcome.error == cause
    )


async def test_each_call_is_new_with_todays_environment_and_a_lost_pool_returns(
    tmp_path, monkeypatch
):
    work = isolated(misbehave)
    first = await work("work", str(tmp_path))
    monkeypatch.setenv("MARKER", "new")
    fork_server, _ = _isolation._fork_server_for(misbehave)._running
    fork_server.kill()
    fork_server.wait()
    pids, markers = zip(first.split(), (await work("work", str(tmp_path))).split(), strict=True)
    assert (len({*pids, str(os.getpid())}), markers) == (3, ("None", "new"))
    with pytest.raises(Exception, match="cannot be sent to another process"):
        await work(threading.Lock(), "")


async def test_stop_kills_an_isolated_tool(model, client, tmp_path):
    model.script["Go."] = [Call("misbehave", {"how": "hang", "folder": str(tmp_path)}), echo]
    lead = LeadAgent(client, subagents=[Subagent("a", "A.", tools=[isolated(misbehave)])])
    running = asyncio.create_task(lead.delegate("a", "Go."))
    await eventually(lambda: len(alive(tmp_path)) == 2)
    lead.stop()
    assert (await running).outcome.status == "cancelled"
    await eventually(lambda: not alive(tmp_path))


SCRIPT = """
import sys
from subagents import CodeAgent, isolated, run_agent
from tests.support.faulty import misbehave

@isolated
def hang(folder):
    "It needs no main guard."
    misbehave("hang", folder)

run_agent(CodeAgent(hang), sys.argv[1], timeout=600)
"""


def test_nothing_outlives_a_script_that_is_killed(tmp_path):
    with subprocess.Popen([sys.executable, "-c", SCRIPT, tmp_path], cwd=ROOT) as script:
        try:
            until(lambda: len(alive(tmp_path)) == 2)
            for process in psutil.Process(script.pid).children(recursive=True):
                (tmp_path / str(process.pid)).touch()
            assert len(alive(tmp_path)) == 4
        finally:
            script.kill()
    until(lambda: not alive(tmp_path))


def test_the_calculator_is_isolated_by_default_and_the_others_on_request(services, monkeypatch):
    def isolated_modules(setting):
        monkeypatch.setattr(_isolation, "_fork_servers", {})
        monkeypatch.setenv("SUBAGENTS_ISOLATE", setting)
        tasks = [(calculator, "1+1"), (clock, "Oslo"), (weather, "Paris"), (search, "Alan Turing")]
        assert {r.outcome.status for r in run_agents(tasks, timeout=60)} == {"completed"}
        return {module.rpartition("._")[2] for module in _isolation._fork_servers}

    assert (isolated_modules(""), isolated_modules("none")) == ({"arithmetic"}, set())
    assert isolated_modules("All") == {"arithmetic", "places", "forecast", "results"}
