"""Finds the servers' programs, which are not always on PATH. scripts/test runs this file."""

import atexit
import functools
import glob
import os
import shutil
import stat
import sys
import tempfile
from pathlib import Path

UNPACKED = Path(sys.prefix) / "programs"


def find(name):
    debians = ["/usr/sbin", *sorted(glob.glob("/usr/lib/postgresql/*/bin"))]
    # An unpacking that was cut off leaves a folder named *.partial.
    launchers = [path for path in UNPACKED.glob("*/launch") if not path.parent.suffix]
    folders = [os.environ["PATH"], *debians, *map(str, launchers)]
    return shutil.which(name, path=os.pathsep.join(folders))


def program(name):
    found = find(name)
    assert found, f"{name} is not installed. scripts/test fetches it."
    if os.getuid() == 0 and Path(found).is_relative_to(UNPACKED):
        return str(_open_to_all(Path(found).parents[1]) / "launch" / name)
    return found


@functools.cache
def _open_to_all(package):
    """Root runs PostgreSQL as another user, who cannot enter a checkout in root's home."""
    if all(folder.stat().st_mode & stat.S_IXOTH for folder in package.parents):
        return package
    copy = tempfile.mkdtemp(prefix="subagents-programs-")
    atexit.register(shutil.rmtree, copy)
    return Path(shutil.copytree(package, copy, symlinks=True, dirs_exist_ok=True))


if __name__ == "__main__":
    sys.exit(not find(sys.argv[1]))
