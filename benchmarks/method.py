"""How figures are taken and shown: side by side, in shuffled order, as medians."""

import random
import statistics
import time
from collections import defaultdict

missed = []


class Median(float):
    @classmethod
    def of(cls, values):
        median = cls(statistics.median(values))
        median.least, median.most = min(values), max(values)
        return median


async def medians(runs, rounds, warm_up=1):
    """`runs` maps names to async functions that each take one measurement."""
    taken = defaultdict(list)
    for _ in range(warm_up + rounds):
        for name in random.sample(list(runs), len(runs)):
            taken[name].append(await runs[name]())
    return {name: Median.of(taken[name][warm_up:]) for name in runs}


def heading(text):
    print(f"\n{text}", flush=True)


def show(name, figure):
    print(f"  {name:44}{figure}", flush=True)


def ms(seconds):
    figure = f"{seconds * 1000:,.1f} ms"
    if isinstance(seconds, Median):
        figure += f" ({seconds.least * 1000:,.0f} to {seconds.most * 1000:,.0f})"
    return figure


def cpu_of(app):
    """In seconds, of all its threads. psutil's counts in hundredths. This needs Linux."""
    clock_of_the_process = ~app.process.pid << 3 | 2
    return time.clock_gettime(clock_of_the_process)


def at_most(name, ratio, target):
    judge(name, f"{ratio:.2f}x (target: at most {target})", ratio <= target)


def at_least(name, ratio, target):
    judge(name, f"{ratio:,.1f}x (target: at least {target})", ratio >= target)


def judge(name, figure, met):
    show(name, figure if met else f"{figure} MISSED")
    if not met:
        missed.append(name)
