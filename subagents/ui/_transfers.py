"""Files go to and from the page in pieces, over the session's own socket. No URL leads to one.

The page numbers each transfer, and asks for its next step when it has the answer to the last.
"""

from base64 import b64decode, b64encode
from contextlib import ExitStack
from dataclasses import dataclass, field as with_default
from pathlib import Path
from typing import Any, BinaryIO

from shiny import Inputs, Session, reactive

from .._errors import Refusal
from .._exceptions import log_unexpected
from .._threads import in_thread, keep_task
from ..agents import files_of_lead, uploads_in
from ..conversations import REFUSED_FILE, Opened, Reader
from ..files import MAX_FILE_BYTES, kind_of, media_type_of, safe_name, size_in_words, too_large
from ..history import Tab
from ..records import DisclosureError, File
from ..reports import MAX_SHOWN_BYTES, NOT_KEPT, TOO_LARGE_TO_SHOW, as_markup, most_shown
from ._messages import field, post

PIECE_BYTES = 512 * 1024
MAX_AT_ONCE = 4
MAX_WAITING_BYTES = 500_000_000  # of uploads whose message has not been sent

ONLY_FOR_NOW = "It was not kept, so download it before you leave."

Fields = dict[str, Any]


@dataclass
class _Transfer:
    stack: ExitStack = with_default(default_factory=ExitStack)
    is_busy: bool = False
    file: BinaryIO | None = None
    reader: Reader | None = None  # of a download


class Transfers:
    def __init__(self, input: Inputs, session: Session, tab: Tab) -> None:
        self._session = session
        self._tab = tab
        self._open: dict[int, _Transfer] = {}
        session.on_ended(self._close_all)

        @reactive.effect
        @reactive.event(input.panel_file)
        async def _() -> None:
            message = input.panel_file()
            number = field(message, "number", int) or 0
            if number not in self._open and len(self._open) >= MAX_AT_ONCE:
                return await self._answer(number, {"error": "Too many files are on their way."})
            transfer = self._open.setdefault(number, _Transfer())
            if not transfer.is_busy:
                transfer.is_busy = True
                keep_task(self._take_step(number, transfer, message))  # outside Shiny's lock

    async def _take_step(self, number: int, transfer: _Transfer, message: object) -> None:
        step = self._upload if field(message, "data", str) is not None else self._download
        try:
            with reactive.isolate():
                fields = await step(transfer, message)
        except (DisclosureError, Refusal) as refusal:
            fields = {"error": str(refusal)}
        except Exception as error:
            log_unexpected("Moving a file failed.", error)
            fields = {"error": "The file could not be read or written. Try again."}
        transfer.is_busy = False
        if not fields.get("more"):
            self._open.pop(number, None)
            await in_thread(transfer.stack.close)
        await self._answer(number, fields)

    async def _answer(self, number: int, fields: Fields) -> None:
        await post(self._session, "subagents-file", number=number, **fields)

    async def _upload(self, transfer: _Transfer, message: object) -> Fields:
        attachments, name = self._tab.attachments, safe_name(field(message, "name", str) or "")
        size = field(message, "size", int) or 0
        if attachments is None or transfer.reader:
            raise Refusal("This chat takes no uploads.")
        if size > MAX_FILE_BYTES:
            raise too_large(name)
        waiting = attachments.waiting
        if waiting.size + size > MAX_WAITING_BYTES:
            limit = size_in_words(MAX_WAITING_BYTES)
            raise Refusal(f"Uploads that are not sent yet may take {limit}. Send them, or reload.")

        def write() -> File | None:
            if transfer.file is None:
                path = transfer.stack.enter_context(waiting.scratch())
                transfer.file = transfer.stack.enter_context(path.open("wb"))
            data = b64decode(field(message, "data", str) or "")
            if transfer.file.tell() + len(data) > size:
                raise Refusal(f"{name} changed while it was being sent.")
            transfer.file.write(data)
            if transfer.file.tell() < size and data:
                return None
            transfer.file.close()
            sha256, written = waiting.add(Path(transfer.file.name))
            return File(name=name, media_type=media_type_of(name), size=written, sha256=sha256)

        file = await in_thread(write)
        if file is None:
            return {"more": True}
        await attachments.add_to_box(file)
        return {"name": name}

    async def _download(self, transfer: _Transfer, message: object) -> Fields:
        fields: Fields = {}
        if transfer.file is None:
            transfer.reader = self._tab.reader()
            fields = await self._begin(transfer, transfer.reader, message)
        file = transfer.file
        data = await in_thread(lambda: file.read(PIECE_BYTES)) if file else b""
        if not (transfer.reader and self._tab.still_allows(transfer.reader)):
            raise DisclosureError(REFUSED_FILE)
        return fields | {"data": b64encode(data).decode(), "more": len(data) == PIECE_BYTES}

    async def _begin(self, transfer: _Transfer, reader: Reader, message: object) -> Fields:
        is_to_show = bool(field(message, "show", bool))
        opened = await self._opened(reader, message, MAX_SHOWN_BYTES["table"] * is_to_show)
        file, kind = opened.file, kind_of(opened.file.media_type)
        is_too_large = kind not in ("table", "download") and (file.size or 0) > most_shown(file)
        notes = [file.description, None if opened.is_kept else ONLY_FOR_NOW]
        fields: Fields = {"notes": notes, "type": file.media_type, "isCut": opened.is_cut}
        if is_to_show and is_too_large:
            notes.append(TOO_LARGE_TO_SHOW)
        elif is_to_show and kind in ("html", "markdown"):
            fields["html"] = await in_thread(lambda: as_markup(file, opened.path.read_bytes()))
        elif not is_to_show or kind != "download":
            transfer.file = transfer.stack.enter_context(opened.path.open("rb"))
        return fields

    async def _opened(self, reader: Reader, message: object, most: int) -> Opened:
        name, sha256 = field(message, "name", str) or "", field(message, "sha256", str)
        delegation_id = field(message, "delegation", str)
        if delegation_id:
            opened = await reader.open_file(delegation_id, name, sha256, table_bytes=most)
        else:
            turns = self._tab.dispatcher.turns_so_far()
            # Only `subagent_chat` checks that what stands in for an upload is one.
            own = [*files_of_lead(turns), *(uploads_in(turns) if self._tab.attachments else ())]
            file = next((f for f in own if sha256 and str(f.sha256).startswith(sha256)), None)
            if file is None:
                raise DisclosureError(REFUSED_FILE)
            opened = await reader.open_file_of_lead(file, table_bytes=most)
        if opened is None:
            raise Refusal(NOT_KEPT)
        return opened

    def _close_all(self) -> None:
        for transfer in self._open.values():
            keep_task(in_thread(transfer.stack.close))
