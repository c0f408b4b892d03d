"""Takes the files out of what a tool returns, and leaves words for the model in their place."""

import dataclasses
import operator
import re
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from chatlas import ContentToolResult

from .._threads import in_thread
from ..records import File
from ..tools import as_text, table_in
from ._artifact import Artifact, Described
from ._figures import figure_as_file, figure_of, is_drawable
from ._frames import outline_of, write_csv
from ._local import LocalFiles

MAX_WHOLE_FRAME_CHARS = 32_000
MAX_LOOKED_AT = 10_000  # values inside one that is returned
MAX_DEPTH = 6


class Returned:
    """Those of one call."""

    def __init__(self, local: LocalFiles, scratch: ExitStack, *, keeps_frames_whole: bool) -> None:
        self.artifacts: list[Artifact] = []
        self.has_replaced = False  # whether the model gets words in place of anything
        self._local = local
        self._scratch = scratch
        self._keeps_frames_whole = keeps_frames_whole
        self._words: dict[int, tuple[object, str]] = {}  # for each figure, by its id
        self._looked_at = 0

    async def take_files(self, value: object, *, with_frames: bool = True) -> object:
        if type(value) is ContentToolResult:  # A subclass says for itself what it holds.
            # With a display, the tool has said what users see of a frame.
            has_display = isinstance(value.extra, dict) and value.extra.get("display")
            inner = await self.take_files(value.value, with_frames=not has_display)
            return value.model_copy(update={"value": inner})
        if isinstance(value, str | int | float | None):
            return value
        return await in_thread(partial(self._taken, value, with_frames, depth=0))

    def _taken(self, value: Any, with_frames: bool, depth: int) -> object:
        self._looked_at += 1
        is_too_far = depth > MAX_DEPTH or self._looked_at > MAX_LOOKED_AT
        if is_too_far or isinstance(value, str | int | float | None):
            return value
        items = _items_in(value)
        if items is None:
            return self._taken_file(value) or (self._taken_frame(value) if with_frames else value)
        taken = [self._taken(item, with_frames, depth + 1) for item in items.values()]
        if all(map(operator.is_, taken, items.values())):
            return value
        has_names = isinstance(value, dict) or dataclasses.is_dataclass(value)
        return dict(zip(items, taken, strict=True)) if has_names else taken

    def _taken_file(self, value: object) -> str | None:
        """The words in its place. All the axes of a figure are one file."""
        figure = figure_of(value)
        if id(figure) not in self._words:
            artifact = value if isinstance(value, Artifact) else figure_as_file(figure)
            if artifact is None:
                return None
            self.artifacts.append(artifact)
            self.has_replaced = True
            words = f"The file {artifact.name}."
            if isinstance(artifact, Described):
                words = artifact.description.partition("\n")[0] + "."
            self._words[id(figure)] = figure, words
        return self._words[id(figure)][1]

    def _taken_frame(self, value: object) -> object:
        table = None
        with suppress(Exception):  # Its model still gets whatever can be made of it.
            table = table_in(value)
        if table is None:
            return value
        path = self._scratch.enter_context(self._local.scratch())
        self.artifacts.append(Described("table.csv", path, write_csv(table, path)))
        may_fit = table.rows * len(table.names) <= MAX_WHOLE_FRAME_CHARS
        if self._keeps_frames_whole or (may_fit and len(as_text(value)) <= MAX_WHOLE_FRAME_CHARS):
            return value
        self.has_replaced = True
        return outline_of(table)


def is_of_a_frame(file: File) -> bool:
    """Such a file holds a tool's very result, which its maker may not have meant for users."""
    return bool(file.description and re.fullmatch(r"table(-\d+)?\.csv", file.name))


def _items_in(value: Any) -> dict[Any, object] | None:
    """None if it is not a container. One that is too long to look through has none."""
    if type(value).__name__ == "ndarray" and value.dtype == object:  # as of a figure's axes
        value = list(value.flat) if value.size <= MAX_LOOKED_AT else []
    if isinstance(value, dict | list | tuple):
        if len(value) > MAX_LOOKED_AT:
            return {}
        return value if isinstance(value, dict) else dict(enumerate(value))
    is_plain_dataclass = dataclasses.is_dataclass(value) and not isinstance(value, type)
    if is_plain_dataclass and not is_drawable(value):
        names = (field.name for field in dataclasses.fields(value))
        return {name: getattr(value, name, None) for name in names if not name.startswith("_")}
    return None
