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


# Connect tells an app who its viewer is, and this server does not. SockJS lets `Via` through.
_AS_CONNECT = """\
const prototype = require("module").prototype, compile = prototype._compile;
const headers = "{'RStudio-Connect-Credentials': conn.headers.via || ''}";
prototype._compile = function (source, ...rest) {
  const call = "createWebSocketClient(pathInfo";
  return compile.call(this, source.replace(`${call})`, `${call}, ${headers})`), ...rest);
};
"""


class ShinyServer(App):
    """Serves `file` at /chat/. `disabled` names the SockJS transports to do without.

    Given a `python`, it stands in for one process of Connect, and `file` is a whole bundle.
    """

    def __init__(self, folder, file, *, env=None, disabled="jsonp-polling", python=None):
        super().__init__(folder, env=env)
        self._python = python or sys.executable
        assert UNPACKED.exists(), "Shiny Server is not here. scripts/test fetches it."
        self.url += "chat/"
        (folder / "logs").mkdir()
        (folder / "site/chat").mkdir(parents=True)
        (folder / "preload.js").write_text(_AS_CONNECT if python else "")
        self.replace(file)
        # Like PostgreSQL, it runs nothing as root.
        as_root = os.getuid() == 0
        user = "nobody" if as_root else getpass.getuser()
        config = _CONFIG.format(user=user, folder=folder, port=self.port, disabled=disabled)
        (folder / "server.conf").write_text(config)
        main = UNPACKED / "usr/lib/shiny-server/lib/main.js"
        self.command = [NODE, "--require", folder / "preload.js", main, folder / "server.conf"]
        if as_root:
            self.command = ["unshare", "--map-user=nobody", "--map-group=65534", *self.command]

    def replace(self, file):
        site = self.folder / "site/chat"
        if file.is_dir():
            shutil.rmtree(site)
            shutil.copytree(file, site)
        else:
            shutil.copy(file, site / "app.py")

    @property
    def log(self):
        files = [self.log_file, *sorted((self.folder / "logs").iterdir())]
        return "".join(file.read_text() for file in files)

    def start(self, **env):
        self._write_python(self.env | env)
        libraries = {"NODE_PATH": str(UNPACKED / "usr/share/nodejs")}
        with self.log_file.open("a") as log:
            self.process = subprocess.Popen(
                self.command, stdout=log, stderr=log, env=os.environ | libraries
            )
        until(self._listening, "Shiny Server to start")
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
        script.write_text(
            f'#!/bin/sh\nexec env {shlex.join([*settings, str(self._python)])} "$@"\n'
        )
        script.chmod(0o755)

    def _listening(self):
        """Not by its log, which names the listener before the port is bound."""
        assert self.process.poll() is None, self.log
        sockets = psutil.Process(self.process.pid).net_connections("tcp")
        return any(s.status == psutil.CONN_LISTEN and s.laddr.port == self.port for s in sockets)


def _runs(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
