"""Large results: the text goes to storage, and a preview and a reference take its place."""

import logging
from collections.abc import Callable, Sequence

from chatlas import ContentToolResult, Tool, Turn

from .._errors import Refusal
from ..records import DelegationRecord, Reference, mask_secrets
from ..records._text import cut
from ..tools import REFERENCE, OwnTool, with_note
from ._job import Tree, current_call

MAX_INLINE_CHARS = 32_000
MAX_STORED_CHARS = 20_000_000
PREVIEW_CHARS = 4_000
PAGE_CHARS = 16_000

READ_RESULT = "read_result"

log = logging.getLogger("subagents")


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
        log.warning("A large result stays in its record: storage raised %s.", type(error).__name__)
        kept = None
    return (kept[0][:PREVIEW_CHARS], kept[1]) if kept else (text, None)


def refer(result: ContentToolResult, reference: Reference) -> ContentToolResult:
    """Tell the model how to read on from a preview, and allow it to."""
    note = (
        f"A preview of {reference.characters:,} characters. To read on, call {READ_RESULT} "
        f"with reference={reference.sha256} and offset={PREVIEW_CHARS}."
    )
    extra = {**(result.extra or {}), REFERENCE: reference.sha256}
    return with_note(result, note).model_copy(update={"extra": extra})


def reader_for(turns: Sequence[Turn]) -> list[Tool]:
    """The tool that opens the references in an agent's own turns, if there are any."""
    given = {
        content.extra.get(REFERENCE)
        for turn in turns
        for content in turn.contents
        if isinstance(content, ContentToolResult) and isinstance(content.extra, dict)
    } - {None}
    if not given:
        return []

    async def read_result(reference: str, offset: int = 0) -> str:
        if reference not in given:
            raise Refusal("You were not given that reference.")
        tree = current_call.get().job.tree
        text = None
        if tree.results and tree.conversation_id:
            text = await tree.results.fetch(tree.conversation_id, reference)
        if text is None:
            raise Refusal("That result is no longer stored.")
        if not 0 <= offset < len(text):
            raise Refusal(f"offset must be from 0 to {len(text) - 1}.")
        end = offset + PAGE_CHARS
        rest = f"Read on with offset={end}." if end < len(text) else "That is the end."
        return f"{text[offset:end]}\n\n[{rest}]"

    description = f"Read up to {PAGE_CHARS:,} characters of a large result, from an offset."
    properties = {"reference": {"type": "string"}, "offset": {"type": "integer"}}
    return [OwnTool(read_result, READ_RESULT, description, properties)]


def bounded(text: str) -> str:
    """As much as another agent's model gets. Masking looks past the cut, to see whole secrets."""
    return cut(mask_secrets(cut(text, 2 * MAX_INLINE_CHARS)), MAX_INLINE_CHARS)
