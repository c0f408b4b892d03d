"""Work for isolated processes. It imports little, so that they start quickly."""

import ctypes
import os
import subprocess
import sys
from pathlib import Path


def misbehave(how: str, folder: str) -> str:
    """Leaves its process id behind, and then does as it is told."""
    Path(folder, str(os.getpid())).touch()
    if how in ("hang", "crash"):
        command = [sys.executable, "-S", "-c", "import signal; signal.pause()"]
        child = subprocess.Popen(command, start_new_session=how == "hang")
        Path(folder, str(child.pid)).touch()
    if how == "hang":
        child.wait()
    elif how == "crash":
        ctypes.string_at(0)
    elif how == "exit":
        os._exit(3)
    elif how == "grow":
        held = []
        while True:
            held.append(bytearray(10**7))
    elif how == "flood":
        return "x" * 70 * 1024**2
    elif how == "raise":
        raise KeyError("pear")
    return f"{os.getpid()} {os.environ.get('MARKER')}"
