"""Runs the named benchmarks, or all. docs/figures.md has the method and the results."""

import asyncio
import importlib
import random
import sys

from .method import missed

NAMES = (
    "peers",
    "replies",
    "streams",
    "storing",
    "neighbours",
    "growth",
    "sidebar",
    "questions",
    "crashes",
    "jobs",
    "stalled",
    "files",
    "load",
    "capacity",
    "masking",
    "recall",
)

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - {*NAMES, "delegating"}:  # That one needs a real model.
        sys.exit(f"There is no benchmark {unknown.pop()!r}. They are: {', '.join(NAMES)}.")
    with asyncio.Runner() as runner:
        for name in sys.argv[1:] or NAMES:
            random.seed(1)
            runner.run(importlib.import_module(f"benchmarks.{name}").run())
    sys.exit(f"\nMissed: {'; '.join(missed)}." if missed else 0)
