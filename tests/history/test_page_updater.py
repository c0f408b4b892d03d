from types import SimpleNamespace

import pytest
from shiny import reactive

from subagents.history._page_updater import PageUpdater

from ..support.waiting import eventually


@pytest.mark.parametrize("trouble", ["invalidated outside a flush", "a step raises"])
async def test_a_reader_runs_again_after_an_event(trouble):
    endings, seen, other = [], [], reactive.Value(0)
    updater = PageUpdater(SimpleNamespace(on_ended=endings.append), lambda: None)

    @reactive.effect
    def reader():
        updater.depend()
        seen.append(other())

    await reactive.flush()
    if trouble == "a step raises":
        updater.steps.append(lambda: 1 / 0)
    else:
        other.set(1)
    updater.wake()
    try:
        await eventually(lambda: len(seen) == 2)
    finally:
        reader.destroy()
        endings[0]()


async def test_with_no_reader_an_event_flushes_nothing():
    endings, steps, flushes = [], [], []
    updater = PageUpdater(SimpleNamespace(on_ended=endings.append), lambda: None)
    updater.steps.append(lambda: steps.append(1))
    waiting = reactive.effect(lambda: flushes.append(1))
    try:
        updater.wake()
        await eventually(lambda: steps)
        async with reactive.lock():
            assert flushes == []
    finally:
        waiting.destroy()
        endings[0]()
