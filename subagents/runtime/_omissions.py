"""What a model is not shown of an agent's turns. The turns themselves stay whole."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from chatlas import ContentToolRequest, ContentToolResult, Turn
from chatlas.types import Content, ContentText, ContentThinking

from ..models import without_reasoning
from ..records import cut
from ..tools import as_file, files_in, json_text
from ._large import LARGE, PREVIEW_CHARS, how_to_read, place_of, text_and_files
from ._marks import is_question

KEPT_OF_AN_OLD_RESULT = 100
KEPT_OF_A_LONG_MESSAGE = 500
_WORTH_CUTTING = 200  # The note that takes the place of the rest is about this long.
_FILE_CHARS = 4_000  # about the room that an image takes

_NO_ROOM = "to fit your context"


@dataclass(frozen=True)
class Omissions:
    """By the indexes of turns. They change only after a refusal, so that caches go on working."""

    turns_before: int = 0
    results_before: int = 0  # and attachments
    spared: tuple[int, ...] = ()  # the messages being worked on, which keep their attachments
    reasoning_before: int = 0
    cut_results: tuple[tuple[int, int], ...] = ()  # a turn, and the characters kept of each result
    refused_files: tuple[int, ...] = ()
    long_messages: tuple[int, ...] = ()

    @property
    def shortens(self) -> bool:
        return bool(self.turns_before or self.results_before or self.cut_results)

    def saved_at(self, index: int) -> dict[str, Any]:
        return {"at": index, **asdict(self)}

    @classmethod
    def found_at(cls, index: int, saved: dict[str, Any]) -> Self:
        """An app may have dropped early turns since, which moves the others."""
        shift = index - saved["at"]

        def moved(turn: int) -> int:
            return max(0, turn + shift) if turn else 0

        return cls(
            turns_before=moved(saved["turns_before"]),
            results_before=moved(saved["results_before"]),
            spared=tuple(turn + shift for turn in saved["spared"]),
            reasoning_before=moved(saved["reasoning_before"]),
            cut_results=tuple((turn + shift, size) for turn, size in saved["cut_results"]),
            refused_files=tuple(turn + shift for turn in saved["refused_files"]),
            long_messages=tuple(turn + shift for turn in saved["long_messages"]),
        )

    def but(self, **changes: Any) -> Self:
        return replace(self, **changes)

    def applied_to(self, turns: Sequence[Turn], *, keeps_task: bool) -> list[Turn]:
        start = self.turns_before
        kept = [self.shown(turns, index) for index in range(start, len(turns))]
        if not start:
            return kept
        # What the agent is working on stays, even where its first steps go.
        asked = [index for index in range(start + 1) if is_question(turns[index])]
        pinned = sorted({*asked[: int(keeps_task)], *asked[-1:]})
        contents = [content for index in pinned for content in self.shown(turns, index).contents]
        missing = start - sum(index < start for index in pinned)
        note = ContentText(text=f"[{missing} earlier turns are left out, {_NO_ROOM}.]")
        opening = turns[pinned[0]].model_copy(update={"contents": [*contents, note]})
        return [opening, *(kept[1:] if start in pinned else kept)]

    def shown(self, turns: Sequence[Turn], index: int) -> Turn:
        turn = turns[index]
        if turn.role == "assistant":
            return without_reasoning(turn) if index < self.reasoning_before else turn
        contents = [self._part(c, index, place) for place, c in enumerate(turn.contents)]
        return turn if contents == turn.contents else turn.model_copy(update={"contents": contents})

    def _part(self, content: Content, turn: int, place: int) -> Content:
        if isinstance(content, ContentToolResult):
            return self._result(content, turn, place)
        if isinstance(content, ContentText):
            is_old_attachment = place > 0 and self._is_old(turn)
            if is_old_attachment or turn in self.long_messages:
                return content.model_copy(
                    update={"text": cut(content.text, KEPT_OF_A_LONG_MESSAGE)}
                )
        elif why := self._why_no_files(turn):
            return ContentText(text=_left_out(content, why))
        return content

    def _result(self, result: ContentToolResult, turn: int, place: int) -> ContentToolResult:
        large = result.extra.get(LARGE) if isinstance(result.extra, dict) else None
        limit = dict(self.cut_results).get(turn)
        if turn < self.results_before:
            limit = KEPT_OF_AN_OLD_RESULT
        why = self._why_no_files(turn)
        if limit is None and not large and not why:
            return result

        text, files = text_and_files(result)
        size, kept = (
            large or len(text),
            min(limit or len(text), PREVIEW_CHARS if large else len(text)),
        )
        if size > kept + _WORTH_CUTTING:
            later_notes = text[size:]
            text = (
                f"{text[:kept]}\n\n[{how_to_read(place_of(turn, place), size, kept)}]{later_notes}"
            )
        if why:
            text, files = "\n".join([text, *(_left_out(file, why) for file in files)]), []
        if result.error is not None:
            return result.model_copy(update={"error": Exception(text)})
        return result.model_copy(update={"value": [text, *files] if files else text})

    def _why_no_files(self, turn: int) -> str | None:
        if turn in self.refused_files:
            return "since your provider refused it"
        return _NO_ROOM if self._is_old(turn) or turn in self.long_messages else None

    def _is_old(self, turn: int) -> bool:
        return turn < self.results_before and turn not in self.spared


def _left_out(file: Content, why: str) -> str:
    return f"[A file is left out here, {why}: {as_file(file).media_type}]"


def files_of(turn: Turn) -> Iterator[Content]:
    for content in turn.contents:
        if isinstance(content, ContentToolResult):
            yield from files_in(
                content.value if isinstance(content.value, list) else [content.value]
            )
        elif turn.role == "user" and not isinstance(content, ContentText):
            yield content


def size_of(turn: Turn) -> int:
    """In characters, roughly."""
    size = _FILE_CHARS * len(list(files_of(turn)))
    for content in turn.contents:
        if isinstance(content, ContentToolResult):
            size += len(text_and_files(content)[0])
        elif isinstance(content, ContentToolRequest):
            size += len(content.name) + len(json_text(content.arguments))
        elif isinstance(content, ContentText | ContentThinking):
            size += len(str(content))
    return size
