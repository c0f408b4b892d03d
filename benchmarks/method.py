"""How figures are taken and shown: side by side, in shuffled order, as medians."""

import random
import statistics
from collections import defaultdict

missed = []


async def medians(runs, rounds, warm_up=1):
    """`runs` maps names to async functions that each take one measurement."""
    taken = defaultdict(list)
    for _ in range(warm_up + rounds):
        for name in random.sample(list(runs), len(runs)):
            taken[name].append(await runs[name]())
    return {name: statistics.median(taken[name][warm_up:]) for name in runs}


def heading(text):
    print(f"\n{text}", flush=True)


def show(name, figure):
    print(f"  {name:44}{figure}", flush=True)


def ms(seconds):
    return f"{seconds * 1000:,.1f} ms"


def at_most(name, ratio, target):
    judge(name, f"{ratio:.2f}x (target: at most {target})", ratio <= target)


def at_least(name, ratio, target):
    judge(name, f"{ratio:,.1f}x (target: at least {target})", ratio >= target)


def judge(name, figure, met):
    show(name, figure if met else f"{figure} MISSED")
    if not met:
        missed.append(name)
