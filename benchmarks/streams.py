"""The shipped app's CPU for a long answer that is streamed, and for one four times as long."""

import tempfile
from functools import partial

from .method import at_most, cpu_of, heading, medians, ms, show
from .model import SHAPES, question, running_model
from .serving import serving, shipped_env
from .users import visiting


async def cpu_for(app, model, shape, pieces):
    asked = f"{question(agents=0, chunks=pieces, pace=0.025)} shape={shape}"
    async with visiting(app, "reader") as user:
        before = cpu_of(app)
        await user.ask(asked)
        model.check(asked)
        return cpu_of(app) - before


async def run():
    heading("CPU for an answer of 100 pieces and of 400, with one each 25 ms")
    with tempfile.TemporaryDirectory() as folder, running_model() as model:
        env = shipped_env(model, f"sqlite:///{folder}/a.db")
        with serving("shipped", folder, env) as app:
            for shape in SHAPES:
                runs = {size: partial(cpu_for, app, model, shape, size) for size in (100, 400)}
                cpu = await medians(runs, rounds=3, warm_up=0)
                show(shape, f"{ms(cpu[100])}, {ms(cpu[400])}")
                at_most(f"A {shape} four times as long", cpu[400] / cpu[100], 5)
