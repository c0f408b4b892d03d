"""What a user attaches to a message. A small text stays in it, and any other file is an upload."""

from base64 import b64decode, b64encode
from contextlib import suppress
from pathlib import Path

from chatlas import Turn
from chatlas.types import ContentText
from shiny import reactive
from shiny.session import require_active_session
from shinychat import Attachment, Chat

from .._decoding import decoded
from .._threads import in_thread
from ..agents import uploads_in
from ..files import (
    MAX_INLINE_BYTES,
    Artifact,
    LocalFiles,
    is_sent_whole,
    stand_in_text,
    upload_in,
    upload_in_attachment,
)
from ..records import File
from ._shinychat import open_record

BEFORE_SHINYCHAT = 10_000  # Its own first look at a message has the priority 9,999.
MAX_IN_MESSAGE_BYTES = 32_000

_PDF = "application/pdf"


class Attachments:
    def __init__(self, chat: Chat, waiting: LocalFiles, *, stores_files: bool) -> None:
        """Uploads are `waiting` until their message is sent."""
        self.waiting = waiting
        self._chat = chat
        self._stores_files = stores_files
        submitted = require_active_session(None).input[chat.user_input_id]

        @reactive.effect(priority=BEFORE_SHINYCHAT)
        async def convert() -> None:
            message = submitted()
            if upload_in(ContentText(text=message["text"])):
                message["text"] += "\n"  # What is typed never stands in for a file.
            given: list[Attachment] = message["attachments"]
            if not all(map(_is_image, given)):
                given[:] = await in_thread(lambda: [self._converted(each) for each in given])

    async def add_to_box(self, file: File) -> None:
        """One that is waiting, and that the page has sent in pieces."""
        attachment = await in_thread(lambda: self._attachment_for(file))
        self._chat.update_user_input(attachments=[attachment])

    def _converted(self, given: Attachment) -> Attachment:
        if _is_image(given):
            return given
        with suppress(ValueError):  # shinychat refuses it, in its own words.
            data = b64decode(given.data_url.partition(",")[2])
            upload = upload_in_attachment(data)
            if upload and self._was_uploaded(upload):
                return given
            if upload:  # A user could name a file that the policy keeps from them.
                return _whole(given.name, "text/plain", b"[This file is no longer available.]")
            if self._stays_in_message(given.mime, len(data)):
                return _whole(given.name, given.mime, data)
            artifact = Artifact(given.name.strip() or "file", data, given.mime)
            return self._attachment_for(self.waiting.add_artifact(artifact))
        return given

    def _was_uploaded(self, file: File) -> bool:
        """Just now, or with a message that is being sent again after an edit."""
        record = open_record(self._chat)
        turns = (
            (turn for node in list(record.nodes.values()) for turn in node.turns) if record else ()
        )
        asked = [Turn.model_validate(turn) for turn in turns if turn.get("role") == "user"]
        earlier = (each.sha256 for each in uploads_in(asked))
        return bool(self.waiting.path_of(file.sha256)) or file.sha256 in earlier

    def _attachment_for(self, file: File) -> Attachment:
        path = self.waiting.path_of(file.sha256)
        assert path
        size = file.size or 0
        if file.media_type == _PDF and self._stays_in_message(_PDF, size):
            return _whole(file.name, _PDF, path.read_bytes())
        text = stand_in_text(self._as_it_will_be_kept(file, path), path)
        return Attachment.from_data(text.encode(), "text/plain", name=file.name)

    def _as_it_will_be_kept(self, file: File, path: Path) -> File:
        if self._stores_files:
            return file.model_copy(update={"stored": True})
        if (file.size or 0) <= MAX_INLINE_BYTES:
            return file.model_copy(update={"data": b64encode(path.read_bytes()).decode()})
        return file

    def _stays_in_message(self, media_type: str, size: int) -> bool:
        """With no other place for it, so does all that a model would be sent."""
        return size <= MAX_IN_MESSAGE_BYTES or (
            not self._stores_files and is_sent_whole(media_type, size)
        )


def _is_image(attachment: Attachment) -> bool:
    return attachment.mime.startswith("image/")


def _whole(name: str, media_type: str, data: bytes) -> Attachment:
    """shinychat reads a text as UTF-8, whatever it is."""
    text = None if media_type == _PDF else decoded(data)
    return Attachment.from_data(data if text is None else text.encode(), media_type, name=name)
