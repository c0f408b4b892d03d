"""The cost of a delegation, beside hand-written loops and three other libraries."""

import json
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from .method import at_most, heading, medians, ms, show
from .model import ANSWER, question, running_model

HERE = Path(__file__).parent
VENV = HERE.parent / ".venv" / "peers"
PEERS = ("openai_agents", "pydantic_ai", "deepagents")


def peers_python():
    wanted, stamp = (HERE / "peers.txt").read_text(), VENV / "installed"
    python = VENV / "bin" / "python"
    if not stamp.exists() or stamp.read_text() != wanted:
        print("Installing the peers ...", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", VENV], check=True)
        subprocess.run([python, "-m", "pip", "install", "-qr", HERE / "peers.txt"], check=True)
        stamp.write_text(wanted)
    return python


@contextmanager
def system(name, model):
    """One warm process. It gives a function that has it do some work, and returns one cost."""
    python = peers_python() if name in PEERS else sys.executable
    command = [python, "-m", "benchmarks.systems", name, model.url]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=HERE.parent, text=True, **pipes) as process:

        async def measure(cost, **work):
            print(asked := question(**work), file=process.stdin, flush=True)
            report = json.loads(process.stdout.readline())
            assert report["answer"] == ANSWER, report
            model.check(asked)
            return report[cost]

        yield measure


async def run():
    with running_model() as model, ExitStack() as stack:
        names = ("loop", "subagents", "anthropic_loop", "anthropic_subagents", *PEERS)
        systems = {name: stack.enter_context(system(name, model)) for name in names}

        heading("CPU for each of 64 subagents in one turn (one tool call, 50 chunks)")
        runs = {name: partial(measure, "cpu", agents=64) for name, measure in systems.items()}
        cpu = await medians(runs, rounds=11, warm_up=2)
        for name, seconds in cpu.items():
            show(name, f"{ms(seconds / 64)}; all: {ms(seconds)}")
        at_most("CPU, against the openai loop", cpu["subagents"] / cpu["loop"], 1.2)
        on_anthropic = cpu["anthropic_subagents"] / cpu["anthropic_loop"]
        at_most("CPU, against the anthropic loop", on_anthropic, 1.2)
        at_most("CPU, against the best peer", cpu["subagents"] / min(map(cpu.get, PEERS)), 1)

        heading("A reply with 8 subagents, at 200 ms a request")
        runs = {name: partial(m, "wall", agents=8, wait=0.2) for name, m in systems.items()}
        wall = await medians(runs, rounds=5)
        for name, seconds in wall.items():
            show(name, ms(seconds))
        at_most("Time, against the ideal 0.8 s", wall["subagents"] / 0.8, 1.25)
