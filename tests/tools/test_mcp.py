import asyncio
import base64
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from subagents import LeadAgent, MCPServer, Subagent
from subagents.tools import _mcp

from ..support.apps import free_port
from ..support.model_server import Call, echo
from ..support.waiting import eventually, until

SCRIPT = Path(__file__).parents[1] / "support" / "mcp_server.py"
ADD = Call("add", {"a": 1, "b": 2})


@pytest.fixture
def stdio(tmp_path):
    return lambda *mode, **options: MCPServer(
        command=sys.executable, args=[SCRIPT, tmp_path, *mode], **options
    )


@pytest.fixture
def http(tmp_path):
    port = free_port()

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([sys.executable, SCRIPT, tmp_path, str(port)]) as process:
        try:
            until(listening)
            yield f"http://127.0.0.1:{port}/mcp"
        finally:
            process.kill()


def lead_of(client, *servers, **options):
    return LeadAgent(client, subagents=[Subagent("user", "Uses.", mcp_servers=servers, **options)])


def alive(folder):
    """For each server that was started, whether it still runs."""

    def runs(pid):
        try:
            os.kill(pid, 0)
        except ProcessLookupError:
            return False
        return True

    return [runs(int(file.stem)) for file in folder.glob("*.pid")]


def test_a_stdio_server_serves_an_agent_and_its_subtask_and_is_then_gone(
    client, model, stdio, tmp_path, monkeypatch
):
    monkeypatch.setenv("APP_SECRET", "kept")
    reads = [Call("env_read", {"name": name}) for name in ("GIVEN", "APP_SECRET")]
    model.script = {
        "Use.": [[ADD, *reads, Call("subtask", {"task": "Part."})], echo],
        "Part.": [ADD, echo],
    }
    lead = lead_of(client, stdio(env={"GIVEN": "yes"}), subtasks=True)
    answer = lead.delegate_sync("user", "Use.").outcome.answer
    (pid,) = (file.stem for file in tmp_path.glob("*.pid"))
    assert answer == f"3 from {pid} | yes | unset | Status: completed\nAnswer:\n3 from {pid}"
    assert alive(tmp_path) == [False]


def test_an_http_server_gets_its_headers_and_its_tools_can_be_chosen_and_gated(client, model, http):
    model.script["Use."] = [
        [Call("x_env_read", {"name": "x-team"}), Call("x_add", ADD.arguments)],
        echo,
    ]
    server = MCPServer(url=http, headers={"X-Team": "blue"}, tools=["env.read", "add"], prefix="x_")
    record = lead_of(client, server, needs_approval=["x_add"]).delegate_sync("user", "Use.")
    assert record.outcome.answer.startswith("blue | ")
    assert record.transcript[2].approval.status == "rejected"
    assert [t["function"]["name"] for t in model.requests[0]["tools"]] == ["x_env_read", "x_add"]


@pytest.mark.parametrize("when", ["in a call", "while connecting", "over http"])
async def test_a_stop_closes_the_connection(client, model, stdio, tmp_path, request, when):
    model.script["Use."] = [Call("hang", {})]
    if when == "over http":
        server = MCPServer(url=await asyncio.to_thread(request.getfixturevalue, "http"))
    else:
        server = stdio("mute") if when == "while connecting" else stdio()
    lead = lead_of(client, server)
    work = asyncio.create_task(lead.delegate("user", "Use."))
    await eventually(lambda: list(tmp_path.glob("*.pid" if "connecting" in when else "hanging")))
    assert _mcp._keepers
    lead.stop()
    assert (await work).outcome.status == "cancelled"
    await eventually(lambda: not _mcp._keepers)
    assert alive(tmp_path) == [when == "over http"]


def test_a_server_that_dies_is_a_tool_error(client, model, stdio):
    model.script["Use."] = [Call("crash", {}), ADD, "It broke."]
    record = lead_of(client, stdio()).delegate_sync("user", "Use.")
    assert [bool(entry.error) for entry in record.transcript[1:3]] == [True, True]
    assert record.outcome.answer == "It broke."


@pytest.mark.parametrize(
    ("second", "options", "message"),
    [
        (lambda _: MCPServer(command="no-such-program"), {}, "MCP server no-such-program. FileNot"),
        (lambda _: MCPServer(url=f"http://127.0.0.1:{free_port()}/k3y"), {}, "server 127.0.0.1."),
        (lambda stdio: stdio(tools=["nope"]), {}, "no tool 'nope'. Its tools are: add"),
        (lambda stdio: stdio(), {}, "Two tools are named 'add'"),
        (lambda stdio: stdio(prefix="b_"), {"needs_approval": ["ad"]}, "no such tool"),
    ],
)
def test_a_server_that_cannot_be_used_fails_the_delegation_and_the_others_close(
    client, model, stdio, tmp_path, second, options, message
):
    outcome = lead_of(client, stdio(), second(stdio), **options).delegate_sync("user", "x").outcome
    assert (outcome.status, model.requests, any(alive(tmp_path))) == ("failed", [], False)
    assert message in outcome.error
    assert "k3y" not in outcome.error


def test_a_server_that_never_answers_is_given_up(client, stdio, tmp_path, monkeypatch):
    monkeypatch.setattr(_mcp, "CONNECT_SECONDS", 0.2)
    outcome = lead_of(client, stdio("mute")).delegate_sync("user", "Use.").outcome
    assert "did not answer" in outcome.error
    assert not any(alive(tmp_path))


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"command": "a", "url": "http://b"},
        {"url": "b"},
        {"command": "a", "headers": {"k": "v"}},
    ],
)
def test_a_wrong_definition_raises_early(fields):
    with pytest.raises(ValueError, match="url"):
        MCPServer(**fields)


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    with pytest.raises(ImportError, match=r'pip install "chatlas\[mcp\]"'):
        MCPServer(command="a")


def test_rules_hold_for_renamed_tools_and_for_arguments_that_a_server_would_convert(
    client, model, stdio
):
    calls = [Call("add", {"a": a, "b": 1}) for a in (13, "13", 1)]
    model.script["Use."] = [[*calls, Call("env_read", {"name": "PATH"})], "Done."]
    rules = {"add": lambda call: call["a"] == 13, "env.read": True}
    record = lead_of(client, stdio(), needs_approval=rules).delegate_sync("user", "Use.")
    assert [entry.result is not None for entry in record.transcript[1:5]] == [0, 0, 1, 0]


def test_a_script_that_ends_at_once_leaves_no_server(model, tmp_path):
    script = f"""
import os, sys, threading, time
from subagents import LeadAgent, MCPServer, Subagent
from subagents.testing import ScriptedChat

server = MCPServer(command=sys.executable, args=[{str(SCRIPT)!r}, ".", "mute"])
lead = LeadAgent(ScriptedChat({{}}), subagents=[Subagent("a", "Uses.", mcp_servers=[server])])

def stop():
    while not os.listdir():
        time.sleep(0.02)
    lead.stop()

threading.Thread(target=stop).start()
assert lead.delegate_sync("a", "Use.").outcome.status == "cancelled"
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, timeout=60)
    assert alive(tmp_path) == [False]


def encoded(data):
    return base64.b64encode(data).decode()


def resource(media_type, **body):
    return {"type": "resource", "resource": {"uri": "file:///a/f", "mimeType": media_type, **body}}


LINK = {"type": "resource_link", "uri": "file:///b", "name": "b", "description": "More."}
WORDS = {"type": "text", "text": "Found one."}
PDF = b"%PDF-1.4\n\xff\x00"
RESULTS = [
    ({"content": [resource("text/x-python", text="x = 1")]}, "[The resource file:///a/f]\nx = 1"),
    ({"content": [resource("text/csv", blob=encoded("a,é".encode()))]}, "/f]\na,é"),
    ({"content": [resource("application/zip", blob=encoded(b"PK\3\4\0\0\0"))]}, "7 bytes) is left"),
    ({"content": [WORDS, LINK]}, 'Found one.\n[A link to a resource: {"name":"b"'),
    ({"content": [{"type": "audio", "data": "AAAA", "mimeType": "audio/wav"}]}, "audio/wav, 3 b"),
    (
        {"content": [{"type": "image", "data": encoded(b"<svg/>"), "mimeType": "image/svg+xml"}]},
        "<svg/>",
    ),
    ({"content": [], "structuredContent": {"n": 1}}, '{"n":1}'),
    ({"content": [WORDS], "structuredContent": {"id": 7}}, 'Found one.\n{"id":7}'),
    (
        {"content": [{"type": "image", "data": "AAAA", "mimeType": "image/jpg"}], "isError": True},
        "1 of its files are left out",
    ),
    ({"content": [], "isError": True}, "The tool failed, and its server gave no reason."),
    ({"content": [WORDS, WORDS], "isError": True}, "Found one.\nFound one."),
    ({"content": [resource("application/pdf", blob=encoded(PDF))]}, "Its files follow."),
]


@pytest.mark.parametrize("holder", ["subagent", "lead"])
async def test_every_kind_of_result_arrives(client, model, stdio, tmp_path, holder):
    calls = [Call("reply", {"result": result}) for result, _ in RESULTS]
    model.script["Go"] = [[*calls, Call("rows", {})], "Done."]
    lead = lead_of(client, stdio())
    if holder == "lead":
        arguments = [str(SCRIPT), str(tmp_path)]
        await lead.register_mcp_tools_stdio_async(
            command=sys.executable, args=arguments, include_tools=["reply", "rows"]
        )
        await lead.chat_async("Go", echo="none")
        await lead.cleanup_mcp_tools()
    else:
        await lead.delegate("user", "Go")
    messages = model.requests[-1]["messages"]
    *given, rows = [message["content"] for message in messages if message["role"] == "tool"]
    for text, (result, expected) in zip(given, RESULTS, strict=True):
        assert expected in text.replace("\\n", "\n")
        assert ("Tool call failed" in text) == ("isError" in result)
    assert rows.count('"n"') == 2
    assert encoded(PDF) in str(messages[-1])
