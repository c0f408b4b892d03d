"""Reasoning that a server leaves in the text, between <think> and </think>."""

from enum import Enum, auto

from ._output import Output

OPENER, CLOSER = "<think>", "</think>"


class _State(Enum):
    STARTING = auto()
    REASONING = auto()
    UNSURE = auto()  # A template may have put the opener in the prompt, so a closer may yet come.
    ANSWERING = auto()


class ThinkTags:
    """Parts reasoning from the answer, in the same way however the text is cut into chunks.

    If an opener is `implied`, text is held back until the closer comes, or the text ends.
    """

    def __init__(self, output: Output, *, implied: bool) -> None:
        self._output = output
        self._implied = implied
        self._state = _State.STARTING
        self._held = ""
        self._unsent: list[str] = []
        self._skips_space = False
        self.reasoning: list[str] = []
        self.answer: list[str] = []
        self.had_no_opener = False

    def add(self, text: str) -> None:
        if self._state is _State.ANSWERING:
            return self._say(text)
        text, self._held = self._held + text, ""
        if self._state is _State.STARTING:
            self._start(text)
        elif CLOSER in text:
            before, _, after = text.partition(CLOSER)
            self._pass_on(before)
            self._close()
            self.add(after)
        else:
            last_tag = text.rfind("<")
            if last_tag >= 0 and CLOSER.startswith(text[last_tag:]):
                text, self._held = text[:last_tag], text[last_tag:]
            self._pass_on(text)

    def expect_none(self) -> None:
        """The server sends reasoning in a field of its own."""
        if self._state is not _State.REASONING:
            self.flush()
            self._state = _State.ANSWERING

    def flush(self) -> None:
        text, self._held, self._unsent = "".join([*self._unsent, self._held]), "", []
        if self._state is _State.REASONING:
            self._pass_on(text)
        else:
            self._say(text)

    def take_unclosed_for_the_answer(self) -> None:
        """The model has finished, so an opener that was never closed was part of what it said."""
        if self._state is _State.REASONING:
            self.answer, self.reasoning = [OPENER, *self.reasoning], []

    def _start(self, text: str) -> None:
        opening = text.lstrip()
        if opening.startswith(OPENER):
            self._state = _State.REASONING
            self.add(opening.removeprefix(OPENER))
        elif OPENER.startswith(opening):
            self._held = text
        else:
            self._state = _State.UNSURE
            self.add(text)

    def _pass_on(self, text: str) -> None:
        if self._state is _State.REASONING:
            self.reasoning.append(text)
            self._output.reasoning(text)
        elif self._implied:
            self._unsent.append(text)
        else:
            self._say(text)

    def _close(self) -> None:
        if self._state is _State.UNSURE:
            so_far = "".join([*self.answer, *self._unsent])
            if _is_in_code(so_far) or (not self._implied and _leads_up_to_the_tag(so_far)):
                self.expect_none()
                return self._say(CLOSER)
            if self._implied:
                self._output.reasoning(so_far)
            elif so_far:
                self._output.was_reasoning(so_far)
            self.reasoning, self.answer, self._unsent = [so_far], [], []
            self.had_no_opener = True
        self._state, self._skips_space = _State.ANSWERING, True

    def _say(self, text: str) -> None:
        if self._skips_space:
            text = text.lstrip()
            self._skips_space = not text
        self.answer.append(text)
        self._output.text(text)


def _is_in_code(before: str) -> bool:
    """Or after an opener in mid-text. There the closer is part of an answer."""
    return before.count("`") % 2 == 1 or before.lstrip().startswith("{") or OPENER in before


def _leads_up_to_the_tag(before: str) -> bool:
    """As a sentence does that quotes it."""
    return before.endswith(tuple("\"'“([*_ ")) or before.rstrip().endswith(":")
