"""A file on its way into a store or out of it, through the policy both ways. It blocks."""

from collections.abc import Callable, Iterator
from pathlib import Path

from ..files import CSV, LocalFiles, is_text
from ..records import (
    DelegationRecord,
    File,
    Message,
    Outcome,
    RedactionFault,
    Retention,
    ToolCall,
    mask_given,
)
from ._access import Access

PIECE_BYTES = 1_000_000
MAX_HEADER_CHARS = 100_000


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
    """A table is put to the policy as a tool's result, which it may be. Other text is an answer."""
    is_table = file.media_type == CSV
    named = file.model_copy(update={"data": None})
    call = ToolCall(name=_tool_that_made(file, maker), arguments="{}", result=text, files=(named,))
    fields = {
        "outcome": Outcome(status="completed", answer=None if is_table else text, files=(named,)),
        "transcript": (Message(role="user", text=maker.task), call) if is_table else (),
        "retention": Retention(),
    }
    shown = access.redacted(maker.model_copy(update=fields))
    results = [entry.result for entry in shown.transcript if isinstance(entry, ToolCall)]
    allowed = next(iter(results), None) if is_table else shown.outcome.answer
    if not shown.outcome.files or (allowed is None and text):
        raise RedactionFault("redact withheld the file")
    return allowed or ""


def _tool_that_made(file: File, maker: DelegationRecord) -> str:
    """A policy may hide what one tool returns."""
    calls = [entry for entry in maker.transcript if isinstance(entry, ToolCall)]
    makers = (call.name for call in calls if any(each.name == file.name for each in call.files))
    return next(makers, "file")
