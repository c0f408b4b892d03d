"""What has to be saved with a model's turn, and has no place in chatlas's classes.

A remark is an empty piece of content with our data in its `extra`. So it is saved wherever the
turn is, and follows the turn through edits and branches.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from chatlas import Turn
from chatlas.types import Content, ContentCitation, ContentThinking

Remark = ContentThinking | ContentCitation

_KEY = "subagents"
_APIS_THAT_SKIP_CITATIONS = ("anthropic", "google", "openai")


def remark(kind: str, value: Any, *, about: str, api: str | None, shown: str = "") -> Remark:
    """It holds for the API or the model that it is `about`. People see only what is `shown`.

    It is of a class that chatlas does not send to `api`, so a plain `Chat` can take the turn.
    For Bedrock's there is no such class.
    """
    extra = {_KEY: {"about": about, "shown": shown, kind: value}}
    if api in _APIS_THAT_SKIP_CITATIONS:
        return ContentCitation(extra=extra)
    return ContentThinking(thinking="", extra=extra)


def _fields_of(content: Content) -> dict[str, Any]:
    if isinstance(content, Remark) and content.extra:
        return content.extra.get(_KEY) or {}
    return {}


def is_remark(content: Content) -> bool:
    return bool(_fields_of(content))


def shown_by(content: Content) -> str:
    """What people are told by it, if it is a remark."""
    return str(_fields_of(content).get("shown", ""))


def read_remark(content: Content, kind: str, *, about: str) -> Any:
    """Its value, or None if `content` is no such remark."""
    fields = _fields_of(content)
    return fields.get(kind) if fields.get("about") == about else None


def remarks_in(turn: Turn, kind: str) -> list[Any]:
    """Their values, whatever they are about."""
    return [fields[kind] for fields in map(_fields_of, turn.contents) if kind in fields]


def holds_sealed_reasoning(content: Content) -> bool:
    fields = _fields_of(content)
    kept = fields.get("block") or fields.get("fields") or {}
    return kept.get("type") == "redacted_thinking" or "thought_signature" in kept


def latest_remarks(turns: Sequence[Turn], kind: str, *, about: str) -> Iterator[tuple[int, Any]]:
    """The index of each turn that has one, and its value, from the last turn back."""
    for index in reversed(range(len(turns))):
        for content in turns[index].contents:
            value = read_remark(content, kind, about=about)
            if value is not None:
                yield index, value


def kept_block(api: str, block: dict[str, Any]) -> Content:
    """A part of a reply that chatlas has no class for."""
    return remark("block", block, about=api, api=api)


def kept_fields(api: str, fields: dict[str, Any]) -> Content:
    """Those that came with the text before it."""
    return remark("fields", fields, about=api, api=api)


def is_kept(content: Content, api: str) -> bool:
    return any(read_remark(content, kind, about=api) for kind in ("block", "fields"))


def with_stand_ins(turn: Turn) -> Turn:
    """For chatlas to translate. `as_they_came` then replaces the stand-ins."""
    if not any(map(is_remark, turn.contents)):
        return turn
    stand_in = ContentThinking(thinking="-")
    contents = [stand_in if is_remark(content) else content for content in turn.contents]
    return turn.model_copy(update={"contents": contents})


def as_they_came(api: str, contents: Sequence[Content], blocks: Sequence[Any]) -> list[Any]:
    """`blocks` is chatlas's translation of `contents`, one for one."""
    restored: list[Any] = []
    for content, block in zip(contents, blocks, strict=True):
        fields = read_remark(content, "fields", about=api)
        if fields:
            restored[-1] = {**restored[-1], **fields}
        else:
            restored.append(read_remark(content, "block", about=api) or block)
    return restored
