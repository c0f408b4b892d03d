"""Finds the servers' programs, which Debian keeps off PATH. scripts/test runs this file."""

import glob
import os
import shutil
import sys


def find(name):
    folders = [os.environ["PATH"], "/usr/sbin", *sorted(glob.glob("/usr/lib/postgresql/*/bin"))]
    return shutil.which(name, path=os.pathsep.join(folders))


def program(name):
    assert find(name), f"{name} is not installed. scripts/test installs it."
    return find(name)


if __name__ == "__main__":
    sys.exit(not find(sys.argv[1]))
