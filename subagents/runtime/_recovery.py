"""Leaves out what a provider objects to, so that no refusal ends a conversation for good."""

from collections.abc import Sequence

from chatlas import AssistantTurn, ContentToolResult, Turn
from chatlas.types import Content

from .._errors import Refusal, describe
from ..models import Model, Objection, latest_remarks, objection_in
from ._marks import is_question
from ._omissions import KEPT_OF_A_LONG_MESSAGE, Omissions, files_of, size_of

MIN_RESULT_CHARS = 400

_REMARK = "omissions"
_SHORTENED = (
    "This conversation has outgrown the model's context, so the model no longer sees all of it: "
    "old tool results go first, and then the oldest messages. All of it is still saved."
)
_FILES_LEFT_OUT = "The model refused an image or a file, and goes on without it."


def as_notice(notice: str) -> str:
    return f"*({notice})*\n\n"


class Recovery:
    """For one turn of a model. What it decides is saved as a remark on that turn."""

    def __init__(self, turns: Sequence[Turn], model: Model, *, keeps_task: bool) -> None:
        self._model = model
        self._keeps_task = keeps_task
        found = next(latest_remarks(turns, _REMARK, about=model.name), None)
        self._saved = Omissions.found_at(*found) if found else Omissions()
        self.omissions = self._saved

    def shown(self, turns: Sequence[Turn]) -> list[Turn]:
        return self.omissions.applied_to(turns, keeps_task=self._keeps_task)

    @property
    def notice(self) -> str:
        """What people should be told of the change. Shortening is mentioned only once."""
        before, now = self._saved, self.omissions
        said = [_SHORTENED] if now.shortens and not before.shortens else []
        if now.refused_files != before.refused_files:
            said.append(_FILES_LEFT_OUT)
        return " ".join(said)

    def remarks(self, index: int) -> list[Content]:
        """For the turn at `index`."""
        if self.omissions == self._saved:
            return []
        shown = self.notice and as_notice(self.notice)
        return [self._model.remark(_REMARK, self.omissions.saved_at(index), shown=shown)]

    def give_way(self, error: Exception, turns: Sequence[Turn]) -> bool:
        """Whether to send the request again. It raises where it can say more than `error` does."""
        before = self.omissions
        match objection := objection_in(error):
            case Objection.TOO_LONG:
                self._shorten(error, turns)
            case Objection.FILE | Objection.UNEXPLAINED:
                self._leave_out_files(error, turns, is_sure=objection is Objection.FILE)
            case Objection.REASONING:
                self.omissions = before.but(reasoning_before=_last_question(turns))
        if self.omissions == before:
            self.omissions = self._saved  # None of it has helped.
            return False
        return True

    def _leave_out_files(self, error: Exception, turns: Sequence[Turn], *, is_sure: bool) -> None:
        omissions = self.omissions
        sent = range(omissions.turns_before, len(turns))
        holders = [index for index in sent if any(files_of(omissions.shown(turns, index)))]
        accepted = max((i for i, turn in enumerate(turns) if _is_a_models(turn)), default=-1)
        untried = [index for index in holders if index > accepted]
        suspects = untried or (holders if is_sure else [])
        if len(turns) - 1 in suspects and is_question(turns[-1]):
            self.omissions = self._saved
            cause = "The model refused a message that had an attachment."
            if is_sure:  # Otherwise the file gets one more try, with the next message.
                refused = (*self._saved.refused_files, len(turns) - 1)
                self.omissions = self._saved.but(refused_files=refused)
                cause = "The model refused the attachment. The chat can go on without it."
            raise Refusal(f"{cause} {describe(error)}") from error
        self.omissions = omissions.but(refused_files=(*omissions.refused_files, *suspects))

    def _shorten(self, error: Exception, turns: Sequence[Turn]) -> None:
        shorter = _halved(self.omissions, turns, keeps_task=self._keeps_task)
        if shorter != self.omissions:
            self.omissions = shorter
            return
        self.omissions, question = self._saved, _last_question(turns)
        cause = "The model's context has too little room beside the instructions and the tools."
        if question < len(turns) - 1:
            cause = "The model's last step is too large for its context."
        elif size_of(turns[question]) > 2 * KEPT_OF_A_LONG_MESSAGE:
            cause = "The message is too long for the model's context. Send less at a time."
            self.omissions = self._saved.but(long_messages=(*self._saved.long_messages, question))
        raise Refusal(f"{cause} {describe(error)}") from error


def _halved(omissions: Omissions, turns: Sequence[Turn], *, keeps_task: bool) -> Omissions:
    """Half of what can go, since a refusal need not say how much too long the request was."""
    question, last = _last_question(turns), len(turns) - 1
    needed = {question, 0} if keeps_task else {question}
    sizes = {
        index: size_of(omissions.shown(turns, index))
        for index in range(omissions.turns_before, len(turns))
        if index not in needed
    }
    target = sum(sizes.values()) // 2

    results = [c for c in turns[last].contents if isinstance(c, ContentToolResult)]
    if results and sizes.get(last, 0) > target:  # Nothing else would be enough.
        each = max(MIN_RESULT_CHARS, target // (2 * len(results)))
        omissions = omissions.but(
            cut_results=tuple({**dict(omissions.cut_results), last: each}.items())
        )
        sizes[last] = size_of(omissions.shown(turns, last))

    for index in (index for index in sizes if index < last - 1):
        if sum(sizes.values()) <= target:
            break
        cleared = omissions.but(
            results_before=max(index + 1, omissions.results_before), spared=tuple(sorted(needed))
        )
        size = size_of(cleared.shown(turns, index))
        if size < sizes[index]:
            omissions, sizes[index] = cleared, size

    left = sum(sizes.values())
    for index in range(omissions.turns_before + 1, len(turns)):
        if left <= target and omissions.turns_before == index - 1:
            break
        left -= sizes.get(index - 1, 0)
        is_a_step = index > question + 1 and turns[index].role == "assistant"
        if is_a_step or (is_question(turns[index]) and turns[index - 1].role == "assistant"):
            omissions = omissions.but(turns_before=index)
    return omissions


def _last_question(turns: Sequence[Turn]) -> int:
    return max((index for index, turn in enumerate(turns) if is_question(turn)), default=0)


def _is_a_models(turn: Turn) -> bool:
    """And not the note that closes a reply which failed or was stopped."""
    return isinstance(turn, AssistantTurn) and not turn.is_partial
