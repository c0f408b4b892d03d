"""Runs an app in a process of its own, and reads its store."""

import os
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from shinychat.types import ConversationPartition

from subagents.records._format import decode
from subagents.runtime._threads import wait_for
from subagents.storage import open_store

from .processes import Forked
from .stores import query
from .waiting import until

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
COMMAND = str(BIN / "subagents")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class App:
    """With no `file`, it is `subagents run`, from a folder outside the checkout.

    `command` is another installation's `subagents`, or with a `file` its `shiny`.
    """

    def __init__(self, folder, file=None, *, env=None, flags=(), command=None, cwd=None):
        self.folder = folder
        self.cwd = cwd or folder
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/"
        self.database = folder / "app.db"
        self.env = {"SUBAGENTS_STORE": f"sqlite:///{self.database}", **(env or {})}
        start = [command or BIN / "shiny", "run", file] if file else [command or COMMAND, "run"]
        self.command = [*map(str, start), "--port", str(self.port), *flags]
        self.own_interpreter = command is not None
        self.log_file = folder / f"{self.port}.log"
        self.process = None
        self.meets_faults = False  # A test that breaks its store expects tracebacks.

    @property
    def log(self):
        return self.log_file.read_text()

    def start(self, **env):
        options = {"cwd": self.cwd, "env": {**os.environ, **self.env, **env}}
        with self.log_file.open("a") as log:
            self.logged = len(self.log)
            if self.own_interpreter:
                options["env"].pop("PYTHONDONTWRITEBYTECODE", None)  # A second start is quicker.
                self.process = subprocess.Popen(self.command, stdout=log, stderr=log, **options)
            else:
                self.process = Forked(self.command, log=self.log_file, **options)
        until(self._listening, "the app to start")
        return self

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(20)
        finally:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self, **env):
        self.stop()
        return self.start(**env)

    def conversations(self):
        """Every owner's, oldest first."""
        url = self.env["SUBAGENTS_STORE"]
        keys = query(
            url, "SELECT chat_id, scope, conversation_id FROM subagents_conversations ORDER BY pk"
        )
        with closing(open_store(url)) as store:
            found = [wait_for(store.get(ConversationPartition(*key[:2]), key[2])) for key in keys]
        return [conversation for conversation in found if conversation]

    def statuses(self):
        """The saved status of each task, for each conversation."""
        return [{r.task: r.outcome.status for r in records_in(c)} for c in self.conversations()]

    def stored_bytes(self):
        return b"".join(path.read_bytes() for path in self.folder.glob("app.db*"))

    def _listening(self):
        assert self.process.poll() is None, self.log
        # Not by connecting: a probe can reach itself, or another test's passing socket.
        return f"on {self.url.rstrip('/')}" in self.log[self.logged :]


def records_in(conversation):
    text = conversation.values.get("subagents")
    return [line.item.record for line in decode(text).lines] if text else []
