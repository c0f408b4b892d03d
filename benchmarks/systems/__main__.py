"""Answers each question on standard input with one system, and reports what that cost."""

import asyncio
import gc
import importlib
import json
import sys
import time

ask = importlib.import_module(f"{__package__}.with_{sys.argv[1]}").make(sys.argv[2])
with asyncio.Runner() as runner:
    for line in sys.stdin:
        gc.collect()
        cpu, wall = time.process_time(), time.perf_counter()
        answer = runner.run(ask(line.strip()))
        cost = {"cpu": time.process_time() - cpu, "wall": time.perf_counter() - wall}
        print(json.dumps({"answer": answer, **cost}), flush=True)
