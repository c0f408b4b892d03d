"""Installs a bundle in a clean environment, starts it, and has it answer one message."""

import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

import httpx
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

from .._errors import Refusal
from ..agents import closing_note
from ..history import chat_action_in, first_inputs, message_input
from ..records import mask_secrets
from ._bundle import Bundle
from ._requirement_files import REQUIREMENTS

MESSAGE = "Say hello."
INSTALL_SECONDS = 1_800
START_SECONDS = 180
ANSWER_SECONDS = 180
LOG_LINES = 12

_STORE = "SUBAGENTS_STORE"
_NOT_PASSED_ON = ("PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV", "POSIT_PRODUCT", "RSTUDIO_PRODUCT")
_NOT_SENT = "Nothing was sent. --no-check leaves out this trial."


def try_bundle(bundle: Bundle, variables: Mapping[str, str]) -> None:
    """With this process's variables and then `variables`, but on a store of its own."""
    env = {name: value for name, value in os.environ.items() if name not in _NOT_PASSED_ON}
    env |= variables
    with tempfile.TemporaryDirectory() as scratch:
        folder, log = Path(scratch, "app"), Path(scratch, "log")
        bundle.write(folder)
        python = _install(Path(scratch, "venv"), folder, log)
        if env.get(_STORE, "").startswith("postgres"):
            _check_driver(python)
        env[_STORE] = f"sqlite:///{scratch}/trial.db"
        with _serving(python, folder, env, log) as (address, page):
            _converse(address, page, log)


def _install(home: Path, folder: Path, log: Path) -> Path:
    venv.create(home, symlinks=os.name != "nt")
    python = home / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    command = [*_installer(python), "-r", REQUIREMENTS]
    with log.open("w") as output, suppress(subprocess.TimeoutExpired):
        status = subprocess.call(
            command, cwd=folder, stdout=output, stderr=output, timeout=INSTALL_SECONDS
        )
        if status == 0:
            return python
    raise _failure("Its requirements cannot be installed.", log)


def _installer(python: Path) -> list[str]:
    """uv takes seconds where pip takes minutes, but it does not know of an index set for pip."""
    if find_spec("pip") is None:
        raise Refusal("Deploying needs an extra: pip install rsconnect-python")
    module = [sys.executable, "-P", "-m"]
    settings = subprocess.run([*module, "pip", "config", "list"], capture_output=True, text=True)
    if find_spec("uv") and not re.search(r"index|find-links", settings.stdout):
        return [*module, "uv", "pip", "install", "--python", str(python)]
    return [*module, "pip", "--python", str(python), "install", "--no-compile"]


def _check_driver(python: Path) -> None:
    if subprocess.run([python, "-I", "-c", "import psycopg"], capture_output=True).returncode:
        advice = f"Put shiny-subagents[postgres] in {REQUIREMENTS}."
        raise Refusal(f"The store is PostgreSQL, but the bundle has no driver. {advice}")


@contextmanager
def _serving(
    python: Path, folder: Path, env: Mapping[str, str], log: Path
) -> Iterator[tuple[str, str]]:
    """Its address, and its page."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [str(python), "-m", "shiny", "run", "app.py", "--port", str(port)]
    with log.open("w") as output:
        process = subprocess.Popen(command, cwd=folder, env=env, stdout=output, stderr=output)
    try:
        yield f"127.0.0.1:{port}", _page_of(process, f"http://127.0.0.1:{port}/", log)
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(10)
        process.kill()
        process.wait()


def _page_of(process: "subprocess.Popen[bytes]", url: str, log: Path) -> str:
    deadline = time.monotonic() + START_SECONDS
    with httpx.Client(trust_env=False, timeout=START_SECONDS) as client:
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                response = client.get(url)
                if response.is_success:
                    return response.text
                break
            time.sleep(0.1)
    raise _failure("It does not start.", log)


def _converse(address: str, page: str, log: Path) -> None:
    found = re.findall(r'<shiny-chat-container[^>]*?\sid="([^"]+)"', page)
    chats = [chat for chat in found if not chat.endswith("-transcript")]  # That is the panel's.
    if not chats:
        raise _failure("Its page has no chat to send a message to.", log)
    try:
        reply = _reply_of(address, chats[0])
    except (WebSocketException, OSError):
        raise _failure("It starts, but gives no answer.", log) from None
    _, has_failed, why = reply.partition(closing_note("failed").strip("*"))
    if has_failed:
        why = " ".join(re.sub(r"<[^>]*>", " ", why).split())
        raise Refusal(f"In a clean environment, the app's reply failed. {why} {_NOT_SENT}")


def _reply_of(address: str, chat: str) -> str:
    deadline, reply, is_asked = time.monotonic() + ANSWER_SECONDS, "", False
    with connect(f"ws://{address}/websocket/", proxy=None, max_size=None) as page:
        page.send(json.dumps({"method": "init", "data": first_inputs(chat, "trial")}))
        while True:
            frame = json.loads(page.recv(deadline - time.monotonic()))
            action = chat_action_in(frame)
            if not is_asked and "values" in frame:  # The session's first flush has ended.
                page.send(json.dumps({"method": "update", "data": message_input(chat, MESSAGE)}))
                is_asked = True
            elif action.get("type") == "chunk":
                reply += action["content"]
            elif action.get("type") == "chunk_end":
                return reply


def _failure(what: str, log: Path) -> Refusal:
    last = log.read_text("utf-8", "replace").strip().splitlines()[-LOG_LINES:]
    print(mask_secrets("\n".join(last)), file=sys.stderr)
    return Refusal(f"The bundle was tried in a clean environment. {what} {_NOT_SENT}")
