"""Fits records into a number of bytes: outcomes first, then transcripts, newest first."""

from collections.abc import Iterator, Sequence
from functools import partial

from ._encoded import Encoded
from ._models import Entry, Gap, Message, Retention, ToolCall
from ._text import cut, map_text

# Characters kept of each long text, tried in turn.
_CLIPS = (65_536, 16_384, 4_096, 1_024, 256)
# The bytes of an empty task. With less room, old transcripts need not even be parsed.
_LEAST_TRANSCRIPT = 40


def fit(items: Sequence[Encoded], room: int, overhead: int = 0) -> list[Encoded | None]:
    """What is kept of each item, given oldest first. Each kept one costs `overhead` more."""
    if sum(item.size + overhead for item in items) <= room:
        return list(items)

    # An outcome too large for the whole room must not push the others out on its way.
    kept = [item.bare if item.bare.size + overhead <= room else None for item in items]
    room -= sum(item.size + overhead for item in kept if item)
    if room < 0:
        for index, item in enumerate(kept):
            if item and room < 0:
                kept[index] = None
                room += item.size + overhead
        return kept

    for index, bare in reversed(list(enumerate(kept))):
        fuller = _within(items[index], bare.size + room) if bare else None
        if bare and fuller:
            kept[index] = fuller
            room -= fuller.size - bare.size
    return kept


def _within(item: Encoded, size: int) -> Encoded | None:
    """The item with as much of its transcript as fits."""
    if item.size > size:
        item = item.without_file_data
    if item.size <= size:
        return item
    if size - item.bare.size < _LEAST_TRANSCRIPT or not item.record.transcript:
        return None
    entries = item.record.transcript
    shortest = _shortened(item, _cut_middle(tuple(_clip(e, _CLIPS[-1]) for e in entries), 0))
    if shortest.size > size:
        return None
    attempts = (_shortened(item, shorter) for shorter in _ever_shorter(entries))
    return next((attempt for attempt in attempts if attempt.size <= size), shortest)


def _shortened(item: Encoded, entries: tuple[Entry, ...]) -> Encoded:
    retention = Retention(transcript="shortened", reason="size")
    return Encoded(item.record.model_copy(update={"transcript": entries, "retention": retention}))


def _ever_shorter(entries: tuple[Entry, ...]) -> Iterator[tuple[Entry, ...]]:
    for limit in _CLIPS:
        yield tuple(_clip(e, limit) if isinstance(e, ToolCall) else e for e in entries)
    for limit in _CLIPS:
        clipped = tuple(_clip(e, _CLIPS[-1] if isinstance(e, ToolCall) else limit) for e in entries)
        yield clipped
    keep = len(entries) - 1
    while keep := keep * 3 // 4:
        yield _cut_middle(clipped, keep)


def _clip(entry: Entry, limit: int) -> Entry:
    if isinstance(entry, Message | ToolCall):
        files = tuple(
            file.model_copy(update={"data": None}) if len(file.data or "") > limit else file
            for file in entry.files
        )
        entry = entry.model_copy(update={"files": files})
    return map_text(entry, partial(cut, limit=limit))


def _cut_middle(entries: tuple[Entry, ...], keep: int) -> tuple[Entry, ...]:
    """Keep the task and `keep` other entries, from both ends."""
    start = 1 + keep // 2
    end = len(entries) - (keep - keep // 2)
    missing = sum(entry.entries if isinstance(entry, Gap) else 1 for entry in entries[start:end])
    return (*entries[:start], Gap(entries=missing), *entries[end:]) if missing else entries
