"""Finds text in a record."""

import re
from collections.abc import Iterator
from typing import TypedDict

from ..records import MASK, DelegationRecord, Message, Thinking, ToolCall

MAX_QUERY_CHARS = 200
_CONTEXT_CHARS = 30


class Hit(TypedDict):
    step: int
    part: str | None  # the text to open, if the word is past what a page shows of it
    snippet: list[str]  # before, the word, and after


def texts_in(record: DelegationRecord) -> Iterator[tuple[int, str]]:
    """Each text, with the index of its transcript entry. The task and the outcome count as 0."""
    facts = (record.agent, record.task, record.outcome.answer, record.outcome.error)
    yield from ((0, text) for text in facts if text)
    yield from ((0, file.name) for file in record.outcome.files)
    for index, entry in enumerate(record.transcript):
        texts: list[str | None] = []
        if isinstance(entry, Message | Thinking):
            texts = [entry.text]
        elif isinstance(entry, ToolCall):
            texts = [entry.name, entry.arguments, entry.result, entry.error]
            texts += [entry.card.text, entry.card.markdown] if entry.card else []
        yield from ((index, text) for text in texts if text)


def has_masks(record: DelegationRecord) -> bool:
    return any(MASK in text for _, text in texts_in(record))


def search(
    record: DelegationRecord, whole: DelegationRecord, query: str, shown_chars: int
) -> list[Hit]:
    """Where the query's first word is, if the record holds all its words, in any case.

    `whole` is the record with its large results. A page shows `shown_chars` of each text.
    """
    words = query.lower().split()
    lowered = [text.lower() for _, text in texts_in(whole)]
    if not all(any(word in text for text in lowered) for word in words):
        return []
    word = words[0]
    hits: dict[tuple[int, str | None], Hit] = {}
    for step, text in texts_in(record):
        if (step, None) not in hits and word in text[:shown_chars].lower():
            hits[step, None] = Hit(step=step, part=None, snippet=_snippet(text, word))
    shown = {part: text[:shown_chars] for _, part, text in _openable(record)}
    for step, part, text in _openable(whole):
        if text.lower().count(word) > shown.get(part, "").lower().count(word):
            hits[step, part] = Hit(step=step, part=part, snippet=_snippet(text, word))
    steps = {step for step, _ in hits}
    for step, text in texts_in(whole):  # such as a long card, of which no page shows the rest
        if step not in steps and word in text.lower():
            hits[step, None] = Hit(step=step, part=None, snippet=_snippet(text, word))
    return sorted(hits.values(), key=lambda hit: hit["step"])


def _openable(record: DelegationRecord) -> Iterator[tuple[int, str, str]]:
    """Each text that a page can open whole, with its step and its name."""
    yield 0, "task", record.task
    yield 0, "answer", record.outcome.answer or ""
    for step, entry in enumerate(record.transcript[1:], 1):
        if isinstance(entry, Message | Thinking):
            yield step, str(step), entry.text
        elif isinstance(entry, ToolCall):
            yield step, str(step), entry.arguments + (entry.result or "")


def _snippet(text: str, word: str) -> list[str]:
    lower = text.lower()
    text = text if len(text) == len(lower) else lower  # A few letters grow in lower case.
    start = lower.index(word)
    end = start + len(word)
    before = text[max(0, start - _CONTEXT_CHARS) : start]
    if start > _CONTEXT_CHARS:
        before = f"…{before}"
    pieces = (before, text[start:end], text[end : end + 3 * _CONTEXT_CHARS])
    return [re.sub(r"\s+", " ", piece) for piece in pieces]
