"""Fits records into a number of bytes: outcomes first, then transcripts, newest first."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial

import orjson

from ._models import DelegationRecord, Entry, Gap, Message, Retention, ToolCall
from ._text import clip, map_text, utf8_size

# Characters kept of each long text, tried in turn.
_CLIPS = (65_536, 16_384, 4_096, 1_024, 256)


def to_json(value: object) -> str:
    """JSON that is one line to every reader, `str.splitlines()` included."""
    text = orjson.dumps(value).decode()
    if not text.isascii():
        for separator in "\x85\u2028\u2029":
            text = text.replace(separator, f"\\u{ord(separator):04x}")
    return text


class Encoded:
    """A record with its JSON, which is worked out once."""

    def __init__(self, record: DelegationRecord, json: str | None = None) -> None:
        self.record = record
        self.json = json or to_json(record.model_dump(mode="json", exclude_none=True))
        self.size = utf8_size(self.json)

    @cached_property
    def _without_transcript(self) -> "Encoded":
        return Encoded(self.record._omit_transcript("size"))

    @property
    def bare(self) -> "Encoded":
        return self._without_transcript if self.record.transcript else self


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
        if bare and (fuller := _within(items[index], bare.size + room)):
            kept[index] = fuller
            room -= fuller.size - bare.size
    return kept


def _within(item: Encoded, size: int) -> Encoded | None:
    """The item with as much of its transcript as fits."""
    if item.size <= size:
        return item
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
    return map_text(entry, partial(clip, limit=limit))


def _cut_middle(entries: tuple[Entry, ...], keep: int) -> tuple[Entry, ...]:
    """Keep the task and `keep` other entries, from both ends."""
    start = 1 + keep // 2
    end = len(entries) - (keep - keep // 2)
    cut = sum(entry.entries if isinstance(entry, Gap) else 1 for entry in entries[start:end])
    return (*entries[:start], Gap(entries=cut), *entries[end:]) if cut else entries
