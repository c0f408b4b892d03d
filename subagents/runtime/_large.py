"""Large results: the text goes to storage, and a preview and a reference take its place."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from chatlas import ContentToolResult, Tool, Turn
from chatlas.types import Content

from .._errors import Refusal
from .._exceptions import log_unexpected
from ..files import is_text, upload_in
from ..records import DelegationRecord, File, Reference, cut, mask_certain
from ..tools import REFERENCE, OwnTool, files_in, plain, text_of, with_note
from ._job import Tree, current_call

MAX_INLINE_CHARS = 32_000
MAX_STORED_CHARS = 20_000_000
PREVIEW_CHARS = 4_000
PAGE_CHARS = 16_000

READ_RESULT = "read_result"
LARGE = "subagents_large"  # in a result's `extra`: its length, if a model gets only a preview


async def offload(
    tree: Tree, text: str, holder: Callable[[str, Reference], DelegationRecord]
) -> tuple[str, Reference | None]:
    """A preview and a reference, or `text` itself if it is small or cannot be stored.

    `holder` makes a record with a text and a reference in their place, for the policy to judge.
    """
    if len(text) <= MAX_INLINE_CHARS or tree.results is None or tree.conversation_id is None:
        return text, None
    record = holder(cut(text, MAX_STORED_CHARS), Reference(sha256="0" * 64, characters=len(text)))
    try:
        kept = await tree.results.keep(tree.conversation_id, record)
    except Exception as error:
        log_unexpected("A large result could not be stored, so it stays in its record.", error)
        kept = None
    if kept is None:
        return text, None
    if kept.at_work != kept.stored:
        # Two texts that differ only in a secret are stored as one. Neither may pass for the other.
        known = tree.unguessed.setdefault(kept.reference.sha256, kept.at_work)
        tree.unguessed[kept.reference.sha256] = known if known == kept.at_work else kept.stored
    return kept.stored[:PREVIEW_CHARS], kept.reference


def preview_at_work(tree: Tree, preview: str, reference: Reference | None) -> str:
    """A stored preview as a model gets it."""
    return tree.unguessed.get(reference.sha256, preview)[:PREVIEW_CHARS] if reference else preview


async def whole_at_work(tree: Tree, sha256: str) -> str | None:
    """A large result as a model gets it, or None if it is no longer stored."""
    if sha256 in tree.unguessed:
        return tree.unguessed[sha256]
    if tree.results and tree.conversation_id:
        return await tree.results.fetch(tree.conversation_id, sha256)
    return None


def refer(result: ContentToolResult, reference: Reference) -> ContentToolResult:
    """Tell the model how to read on from a preview, and allow it to."""
    note = how_to_read(reference.sha256, reference.characters, PREVIEW_CHARS)
    extra = {**(result.extra or {}), REFERENCE: reference.sha256}
    return with_note(result, note).model_copy(update={"extra": extra})


def previewed_if_large(result: ContentToolResult) -> ContentToolResult:
    """For the lead, whose turns hold the whole of a `plain` result."""
    size = len(text_of(result))
    if size <= MAX_INLINE_CHARS:
        return result
    return result.model_copy(update={"extra": {**(result.extra or {}), LARGE: size}})


def how_to_read(reference: str, characters: int, offset: int) -> str:
    return (
        f"A preview of {characters:,} characters. To read on, call {READ_RESULT} "
        f"with reference={reference} and offset={offset}."
    )


def place_of(turn: int, content: int) -> str:
    """The reference of a result that is whole in an agent's own turns."""
    return f"t{turn}r{content}"


def text_and_files(result: ContentToolResult) -> tuple[str, list[Content]]:
    if result.error is not None:
        return str(result.error), []
    if isinstance(result.value, str):
        return result.value, []
    result = plain(result)
    return text_of(result), files_in(result.value if isinstance(result.value, list) else [])


def has_references(turns: Sequence[Turn]) -> bool:
    has_results = any(key in extra for extra in _extras(turns) for key in (REFERENCE, LARGE))
    return has_results or any(is_text(file.media_type) for file in _uploads(turns))


def reader_for(turns: Sequence[Turn], page_chars: int) -> Tool:
    """The tool that opens the references in an agent's own turns."""

    async def read_result(reference: str, offset: int = 0) -> str:
        text = await _referred_to(reference, turns)
        if not 0 <= offset < len(text):
            raise Refusal(f"offset must be from 0 to {len(text) - 1}.")
        end = offset + page_chars
        rest = f"Read on with offset={end}." if end < len(text) else "That is the end."
        return f"{text[offset:end]}\n\n[{rest}]"

    description = (
        "Paging only: the next page of an earlier result whose note gave a reference and an offset."
    )
    properties = {"reference": {"type": "string"}, "offset": {"type": "integer"}}
    return OwnTool(read_result, READ_RESULT, description, properties)


async def _referred_to(reference: str, turns: Sequence[Turn]) -> str:
    place = re.fullmatch(r"t(\d{1,9})r(\d{1,9})", reference)
    if place:
        with suppress(IndexError):
            content = turns[int(place[1])].contents[int(place[2])]
            if isinstance(content, ContentToolResult):
                return text_and_files(content)[0]
    for file in reversed(_uploads(turns)):
        if reference == f"file:{file.name}":
            return await current_call.get().job.tree.files.text_of(file)
    if not any(extra.get(REFERENCE) == reference for extra in _extras(turns)):
        raise Refusal("You were not given that reference.")
    text = await whole_at_work(current_call.get().job.tree, reference)
    if text is None:
        raise Refusal("That result is no longer stored.")
    return text


def _uploads(turns: Sequence[Turn]) -> list[File]:
    contents = (content for turn in turns if turn.role == "user" for content in turn.contents)
    return list(filter(None, map(upload_in, contents)))


def _extras(turns: Sequence[Turn]) -> Iterator[dict[str, object]]:
    for turn in turns:
        for content in turn.contents:
            if isinstance(content, ContentToolResult) and isinstance(content.extra, dict):
                yield content.extra


def bounded(text: str) -> str:
    """As much as another agent's model gets. Masking looks past the cut, to see whole secrets."""
    return cut(mask_certain(cut(text, 2 * MAX_INLINE_CHARS)), MAX_INLINE_CHARS)
