"""What a model writes, on its way to whoever reads it as it comes."""

from collections.abc import Callable
from dataclasses import dataclass

from chatlas.types import Content, ContentThinkingDelta

from ..records import well_formed

Chunk = str | Content


@dataclass(frozen=True)
class WasReasoning:
    """The text of this request so far has turned out to be reasoning."""

    text: str


Emit = Callable[[Chunk | WasReasoning], None]


class Output:
    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._is_reasoning = False
        self._half_a_pair = ""
        self.has_text = False
        self.has_reasoning = False

    def text(self, text: str) -> None:
        if text:
            self.end_reasoning()
            self.has_text = True
            self._emit(self._whole_characters(text))

    def reasoning(self, text: str) -> None:
        if text:
            delta = ContentThinkingDelta(thinking=self._whole_characters(text))
            if not self._is_reasoning:
                delta.phase = "start"
            self._is_reasoning = self.has_reasoning = True
            self._emit(delta)

    def content(self, content: Content) -> None:
        self.end_reasoning()
        self._emit(content)

    def was_reasoning(self, text: str) -> None:
        self.has_text, self.has_reasoning = False, True
        self._emit(WasReasoning(well_formed(text)))

    def end_reasoning(self) -> None:
        if self._is_reasoning:
            self._is_reasoning = False
            self._emit(ContentThinkingDelta(thinking="", phase="end"))

    def _whole_characters(self, text: str) -> str:
        """JSON may write an emoji as two halves, and a server may end a chunk between them."""
        text, self._half_a_pair = self._half_a_pair + text, ""
        if "\ud800" <= text[-1] <= "\udbff":
            text, self._half_a_pair = text[:-1], text[-1]
        return well_formed(text)
