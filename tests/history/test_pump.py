from types import SimpleNamespace

import pytest
from shiny import reactive

from subagents.history._pump import Pump

from ..support.waiting import eventually


@pytest.mark.parametrize("trouble", ["invalidated outside a flush", "a step raises"])
async def test_a_reader_runs_again_after_an_event(trouble):
    endings, seen, other = [], [], reactive.Value(0)
    pump = Pump(SimpleNamespace(on_ended=endings.append), lambda: None)

    @reactive.effect
    def reader():
        pump.depend()
        seen.append(other())

    await reactive.flush()
    if trouble == "a step raises":
        pump.steps.append(lambda: 1 / 0)
    else:
        other.set(1)
    pump.wake()
    try:
        await eventually(lambda: len(seen) == 2)
    finally:
        reader.destroy()
        endings[0]()


async def test_with_no_reader_an_event_flushes_nothing():
    endings, steps, flushes = [], [], []
    pump = Pump(SimpleNamespace(on_ended=endings.append), lambda: None)
    pump.steps.append(lambda: steps.append(1))
    waiting = reactive.effect(lambda: flushes.append(1))
    try:
        pump.wake()
        await eventually(lambda: steps)
        async with reactive.lock():
            assert flushes == []
    finally:
        waiting.destroy()
        endings[0]()
