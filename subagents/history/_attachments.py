"""Text files that are attached to a message. shinychat reads each as UTF-8, whatever it is."""

from base64 import b64decode
from contextlib import suppress

from shiny import reactive
from shiny.session import require_active_session
from shinychat import Attachment, Chat

from .._decoding import decoded
from .._threads import in_thread

BEFORE_SHINYCHAT = 10_000  # Its own first look at a message has the priority 9,999.


def read_attachments_as_written(chat: Chat) -> None:
    submitted = require_active_session(None).input[chat.user_input_id]

    @reactive.effect(priority=BEFORE_SHINYCHAT)
    async def convert() -> None:
        attachments: list[Attachment] = submitted()["attachments"]
        if any(map(_is_text, attachments)):
            attachments[:] = await in_thread(lambda: [_in_utf8(each) for each in attachments])


def _is_text(attachment: Attachment) -> bool:
    return not attachment.mime.startswith(("image/", "application/pdf"))


def _in_utf8(attachment: Attachment) -> Attachment:
    text = None
    if _is_text(attachment):
        with suppress(ValueError):  # shinychat refuses it, in its own words.
            text = decoded(b64decode(attachment.data_url.partition(",")[2]))
    if text is None:
        return attachment
    return Attachment.from_data(text.encode(), attachment.mime, name=attachment.name)
