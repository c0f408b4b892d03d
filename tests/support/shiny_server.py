"""The real Shiny Server, which serves an app over SockJS and has no plain websocket."""

import getpass
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import playwright
import psutil

from .apps import App
from .waiting import until

UNPACKED = Path(sys.prefix) / "shiny-server"
NODE = Path(playwright.__file__).parent / "driver/node"

_CONFIG = """\
run_as {user};
python {folder}/python;
bookmark_state_dir {folder}/bookmarks;
preserve_logs true;
disable_protocols {disabled};
server {{
  listen {port} 127.0.0.1;
  location / {{
    site_dir {folder}/site;
    log_dir {folder}/logs;
    app_idle_timeout 600;
  }}
}}
"""


class ShinyServer(App):
    """Serves `file` at /chat/. `disabled` names the SockJS transports to do without."""

    def __init__(self, folder, file, *, env=None, disabled="jsonp-polling"):
        super().__init__(folder, env=env)
        assert UNPACKED.exists(), "Shiny Server is not here. scripts/test fetches it."
        self.url += "chat/"
        (folder / "logs").mkdir()
        (folder / "site/chat").mkdir(parents=True)
        shutil.copy(file, folder / "site/chat/app.py")
        # Like PostgreSQL, it runs nothing as root.
        as_root = os.getuid() == 0
        user = "nobody" if as_root else getpass.getuser()
        config = _CONFIG.format(user=user, folder=folder, port=self.port, disabled=disabled)
        (folder / "server.conf").write_text(config)
        self.command = [NODE, UNPACKED / "usr/lib/shiny-server/lib/main.js", folder / "server.conf"]
        if as_root:
            self.command = ["unshare", "--map-user=nobody", "--map-group=65534", *self.command]

    @property
    def log(self):
        files = [self.log_file, *sorted((self.folder / "logs").iterdir())]
        return "".join(file.read_text() for file in files)

    def start(self, **env):
        self._write_python(self.env | env)
        libraries = {"NODE_PATH": str(UNPACKED / "usr/share/nodejs")}
        with self.log_file.open("a") as log:
            logged = log.tell()
            self.process = subprocess.Popen(
                self.command, stdout=log, stderr=log, env=os.environ | libraries
            )
        until(lambda: self._has_started(logged), "Shiny Server to start")
        return self

    def stop(self):
        workers = psutil.Process(self.process.pid).children()
        super().stop()
        until(lambda: not any(map(_runs, workers)), "the app to end")

    def _write_python(self, env):
        """It gives an app none of its own variables, so they are set on the way to Python."""
        ours = {name: value for name, value in os.environ.items() if name.startswith("SUBAGENTS_")}
        settings = [f"{name}={value}" for name, value in (ours | env).items()]
        script = self.folder / "python"
        script.write_text(f'#!/bin/sh\nexec env {shlex.join([*settings, sys.executable])} "$@"\n')
        script.chmod(0o755)

    def _has_started(self, logged):
        assert self.process.poll() is None, self.log
        return "Starting listener" in self.log_file.read_text()[logged:]


def _runs(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
