"""A file on its way into a store or out of it, through the policy both ways. It blocks."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from ..files import CSV, LocalFiles, is_of_a_frame, is_text
from ..records import (
    MASK,
    DelegationRecord,
    File,
    Message,
    Outcome,
    RedactionFault,
    Retention,
    ToolCall,
    mask_given,
)
from ..runtime import calls_in
from ._access import Access

PIECE_BYTES = 1_000_000
MAX_HEADER_CHARS = 100_000

_BARE_MASK = re.compile(rf'((?<!\\)":\s*){re.escape(MASK)}')  # where a number was


def as_allowed(
    file: File, path: Path, local: LocalFiles, maker: DelegationRecord | None, access: Access | None
) -> File | None:
    """The file, or a changed copy that is in `local`. None if the policy withholds it."""
    asks = maker is not None and access is not None and access.policy.redact is not None

    def allowed(text: str) -> str:
        text = mask_given(text)
        return _redacted(text, file, maker, access) if maker and access and asks else text

    try:
        allowed("")
        if not is_text(file.media_type):
            return file
        return _with_text_changed(file, path, local, allowed)
    except UnicodeDecodeError:
        return file  # No policy can read it, as with any other bytes.
    except RedactionFault:
        return None


def _with_text_changed(
    file: File, path: Path, local: LocalFiles, change: Callable[[str], str]
) -> File:
    header, is_changed = "", False
    with local.scratch() as changed, changed.open("wb") as output:
        for piece in _pieces_of(path):
            # A column is known to hold secrets by its name, so each piece of a table has those.
            allowed = change(header + piece)
            allowed = allowed.partition("\n")[2] if header else allowed
            if allowed != piece and file.media_type.endswith("json"):
                allowed = _BARE_MASK.sub(rf'\1"{MASK}"', allowed)
            is_changed = is_changed or allowed != piece
            output.write(allowed.encode())
            if file.media_type == CSV and not header and "\n" in piece[:MAX_HEADER_CHARS]:
                header = piece[: piece.index("\n") + 1]
        if not is_changed:
            return file
        output.close()
        sha256, size = local.add(changed)
    return file.model_copy(update={"sha256": sha256, "size": size})


def _pieces_of(path: Path) -> Iterator[str]:
    """Of whole lines, and never ending inside a private key."""
    with path.open("rb") as file:
        piece = file.read(PIECE_BYTES)
        while piece:
            piece += file.readline()
            if piece.rfind(b"-----BEGIN") > piece.rfind(b"-----END"):
                piece += file.read(20_000) + file.readline()
            yield piece.decode()
            piece = file.read(PIECE_BYTES)


def _redacted(text: str, file: File, maker: DelegationRecord, access: Access) -> str:
    """A table is put to the policy as a tool's result. Other text is an answer."""
    named = file.model_copy(update={"data": None})

    def shown(answer: str | None, *calls: ToolCall) -> DelegationRecord:
        fields = {
            "outcome": Outcome(status="completed", answer=answer, files=(named,)),
            "transcript": (Message(role="user", text=maker.task), *calls) if calls else (),
            "retention": Retention(),
        }
        record = access.redacted(maker.model_copy(update=fields))
        if not record.outcome.files:
            raise RedactionFault("redact withheld the file")
        return record

    def as_result_of(tool: str, result: str) -> DelegationRecord:
        return shown(None, ToolCall(name=tool, arguments="{}", result=result, files=(named,)))

    # Under a policy that hides all transcripts, a file that was made to be handed over still is.
    is_result = file.media_type == CSV and (
        is_of_a_frame(file) or as_result_of("file", "").transcript
    )
    if not is_result:
        return _unless_withheld(shown(text).outcome.answer, text)
    for tool in _tools_that_may_have_made(file, maker):
        calls = calls_in(as_result_of(tool, text).transcript)
        text = _unless_withheld(calls[0].result if calls else None, text)
    return text


def _unless_withheld(allowed: str | None, text: str) -> str:
    if allowed is None and text:
        raise RedactionFault("redact withheld the file's text")
    return allowed or ""


def _tools_that_may_have_made(file: File, maker: DelegationRecord) -> set[str]:
    """A policy may hide what one tool returns. Calls that overlap write in the same folder."""
    turns: list[list[ToolCall]] = [[]]
    for call in calls_in(maker.transcript):
        turns += [] if call.parallel else [[]]
        turns[-1].append(call)
    for calls in reversed(turns):
        makers = [call for call in calls if file.name in (each.name for each in call.files)]
        if makers:
            return {call.name for call in (makers if file.description else calls)}
    return {"file"}
