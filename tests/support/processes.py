"""Starts Python commands from a process that has done the imports, which take seconds."""

import multiprocessing
import os
import runpy
import sys

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["tests.support.preload"])


class Forked:
    """What the tests use of `subprocess.Popen`, for a command that starts with a script."""

    def __init__(self, command, *, cwd, env, log):
        self._process = _context.Process(target=_run, args=[command, cwd, env, log])
        self._process.start()
        self.pid = self._process.pid
        self.terminate, self.kill = self._process.terminate, self._process.kill

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        assert self.poll() is not None, "the process did not end"


def _run(command, cwd, env, log):
    with open(log, "a") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = command
    runpy.run_path(command[0], run_name="__main__")
