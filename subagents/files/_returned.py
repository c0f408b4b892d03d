"""Takes the files out of what a tool returns, and leaves words for the model in their place."""

from contextlib import ExitStack

from chatlas import ContentToolResult

from .._threads import in_thread
from ..tools import Table, as_text, table_in
from ._artifact import Artifact, Described
from ._figures import figure_as_file
from ._frames import outline_of, write_csv
from ._local import LocalFiles

MAX_WHOLE_FRAME_CHARS = 32_000
MAX_LOOKED_AT = 1_000  # items of a list or a dictionary

_PLAIN = str | int | float | None


class Returned:
    """Those of one call."""

    def __init__(self, local: LocalFiles, scratch: ExitStack, *, keeps_frames_whole: bool) -> None:
        self.artifacts: list[Artifact] = []
        self.has_replaced = False  # whether the model gets words in place of anything
        self._local = local
        self._scratch = scratch
        self._keeps_frames_whole = keeps_frames_whole

    async def take_files(self, value: object) -> object:
        if type(value) is ContentToolResult:  # A subclass says for itself what it holds.
            return value.model_copy(update={"value": await self.take_files(value.value)})
        if isinstance(value, _PLAIN):
            return value
        return await in_thread(lambda: self._with_items_taken(value))

    def _with_items_taken(self, value: object) -> object:
        if type(value) is dict and len(value) <= MAX_LOOKED_AT:
            return {key: self._taken(item) for key, item in value.items()}
        if (type(value) is list or type(value) is tuple) and len(value) <= MAX_LOOKED_AT:
            return type(value)(map(self._taken, value))
        return self._taken(value)

    def _taken(self, value: object) -> object:
        if isinstance(value, _PLAIN | list | dict):
            return value
        artifact = value if isinstance(value, Artifact) else figure_as_file(value)
        if artifact:
            self.artifacts.append(artifact)
            self.has_replaced = True
            if isinstance(artifact, Described):
                return artifact.description.partition("\n")[0] + "."
            return f"The file {artifact.name}."
        table = table_in(value)
        return self._taken_frame(value, table) if table else value

    def _taken_frame(self, frame: object, table: Table) -> object:
        path = self._scratch.enter_context(self._local.scratch())
        self.artifacts.append(Described("table.csv", path, write_csv(table, path)))
        may_fit = table.rows * len(table.names) <= MAX_WHOLE_FRAME_CHARS
        if self._keeps_frames_whole or (may_fit and len(as_text(frame)) <= MAX_WHOLE_FRAME_CHARS):
            return frame
        self.has_replaced = True
        return outline_of(table)
