"""Which files a conversation has. No list is kept: its turns and its records name them all."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from chatlas import ContentToolResult, Turn
from chatlas.types import ContentImageInline

from .._threads import in_thread
from ..files import Artifact, LocalFiles, artifacts_in, stand_in, upload_in, with_names_apart
from ..records import DelegationRecord, File
from ..runtime import Branch, reply_key
from ..tools import made_files
from ._replies import replies_in


async def files_on_branch(
    turns: Sequence[Turn], records: Iterable[DelegationRecord], running: str | None
) -> list[File | Artifact]:
    """Oldest first. `running` is the anchor of the work that asks."""
    return await in_thread(lambda: list(_in_order(turns, records, running)))


async def with_stand_ins(given: Sequence[Any], waiting: LocalFiles) -> list[Any]:
    """What code attaches as an `Artifact` goes the way of an upload."""
    contents = list(given)
    for index, each in enumerate(contents):
        if isinstance(each, Artifact):
            file = await in_thread(partial(waiting.add_artifact, each))
            contents[index] = stand_in(file)
    return with_names_apart(contents)


def _in_order(
    turns: Sequence[Turn], records: Iterable[DelegationRecord], running: str | None
) -> Iterator[File | Artifact]:
    with_files = [record for record in records if record.outcome.files]
    branch = Branch(turns, running) if with_files else ()
    made: dict[str, list[File]] = defaultdict(list)
    for record in sorted(with_files, key=lambda each: each.ended_at or each.started_at):
        if record.anchor in branch:
            own = (file for file in record.outcome.files if not file.made_by)
            made[reply_key(record.anchor)] += own
    yield from made[""]
    images = 0
    for reply in replies_in(turns):
        question = reply.turns[0].contents
        yield from artifacts_in(question, images)
        images += sum(isinstance(content, ContentImageInline) for content in question)
        yield from filter(None, map(upload_in, question))
        yield from files_of_lead(reply.turns)
        yield from made[reply.key]


def files_of_lead(turns: Sequence[Turn]) -> Iterator[File]:
    """Those that its own tools made. It has no record, so no policy covers them."""
    for turn in turns:
        for content in turn.contents:
            if isinstance(content, ContentToolResult):
                yield from made_files(content)


def uploads_in(turns: Sequence[Turn]) -> Iterator[File]:
    contents = (content for turn in turns if turn.role == "user" for content in turn.contents)
    return filter(None, map(upload_in, contents))
