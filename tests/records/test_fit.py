from subagents.records import File, Gap, Message
from subagents.records._encoded import Encoded
from subagents.records._fit import fit

from ..support.records import record


def fitted(records, room):
    return [item and item.record for item in fit([Encoded(r) for r in records], room)]


def test_long_tool_results_are_cut_before_anything_else():
    (kept,) = fitted([record(1, result="x" * 50_000, answer="y" * 3_000)], 10_000)
    assert kept.retention.transcript == "shortened"
    start, _, note = kept.transcript[1].result.partition(" ")
    assert note == f"[… shortened by {50_000 - len(start):,} characters]"
    assert kept.transcript[2].text == "y" * 3_000


def test_then_the_middle_goes_and_a_second_cut_keeps_the_count():
    kept = record(1, steps=200)
    for room in (4_000, 1_000):
        (kept,) = fitted([kept], room)
        (gap,) = (entry for entry in kept.transcript if isinstance(entry, Gap))
        assert gap.entries + len(kept.transcript) - 1 == 202
        assert (kept.transcript[0].text, kept.transcript[-1].text) == ("task 1", "done")


def test_an_image_that_does_not_fit_leaves_its_name():
    image = File(name="image", media_type="image/png", data="A" * 100_000)
    task = Message(role="user", text="Look.", files=(image,))
    (kept,) = fitted([record(1).model_copy(update={"transcript": (task,)})], 2_000)
    assert kept.transcript[0].files == (File(name="image", media_type="image/png"),)


def test_an_outcome_larger_than_the_cap_costs_the_others_nothing():
    assert fitted([record(1), record(2, answer="x" * 9_000)], 4_000) == [record(1), None]
