"""A message as Gmail's API gives it, made readable."""

import base64
import html
import re
from collections.abc import Iterator
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header, make_header
from email.message import Message
from typing import Any, NamedTuple

import nh3

from ..._decoding import decoded
from ...records import cut, well_formed
from .._http import line

MAX_BODY_CHARS = 20_000
MAX_HTML_CHARS = 300_000

Part = dict[str, Any]

_BREAK = re.compile(r"<(?:br|/?(?:p|div|tr|li|h\d|table|blockquote))\b[^<>]*>", re.IGNORECASE)
_CELL = re.compile(r"</t[dh]>", re.IGNORECASE)
_TAG = re.compile(r"</?(?!(?:script|style|title)\b)[a-z][^<>]*>", re.IGNORECASE)


class Mail(NamedTuple):
    id: str
    sender: str
    to: str
    subject: str
    sent: float  # seconds since 1970
    unread: bool
    snippet: str
    body: str
    attachments: list[str]


def read_mail(message: dict[str, Any]) -> Mail:
    payload = message.get("payload") or {}
    return Mail(
        id=line(message["id"]),
        sender=_header(payload, "from") or "An unknown sender",
        to=_header(payload, "to"),
        subject=_header(payload, "subject") or "(no subject)",
        sent=int(message["internalDate"]) / 1000,
        unread="UNREAD" in (message.get("labelIds") or ()),
        snippet=line(html.unescape(message.get("snippet") or "")),
        body=cut(well_formed(_text_of(payload)).strip(), MAX_BODY_CHARS),
        attachments=[line(part["filename"]) for part in _walk(payload) if part.get("filename")][
            :50
        ],
    )


def _header(part: Part, name: str) -> str:
    given = (h.get("value") for h in part.get("headers") or () if h.get("name", "").lower() == name)
    value = line(next(given, ""), 2_000)
    with suppress(HeaderParseError, LookupError, ValueError):
        value = str(make_header(decode_header(value))) if "=?" in value else value
    return line(value, 300)


def _walk(part: Part) -> Iterator[Part]:
    yield part
    for child in part.get("parts") or ():
        yield from _walk(child)


def _text_of(part: Part) -> str:
    kind = (part.get("mimeType") or "").lower()
    if part.get("filename"):
        return ""
    children = part.get("parts")
    if children:
        if kind == "multipart/alternative":
            plain_first = sorted(children, key=lambda child: child.get("mimeType") != "text/plain")
            return next((text for text in map(_text_of, plain_first) if text.strip()), "")
        return "\n\n".join(filter(None, map(_text_of, children)))
    if kind not in ("text/plain", "text/html"):
        return ""
    body = part.get("body") or {}
    if not body.get("data"):
        return "[This part is too large to read here.]" if body.get("attachmentId") else ""
    text = _decoded(part, body["data"]).replace("\r\n", "\n")
    return _without_markup(text) if kind == "text/html" else text


def _decoded(part: Part, data: str) -> str:
    raw = base64.urlsafe_b64decode(data + "==")  # The padding may be missing.
    header = Message()
    header["Content-Type"] = _header(part, "content-type")
    # Gmail may have turned it into UTF-8, and kept the old name.
    text = decoded(raw, stated=header.get_content_charset())
    return "[This part is not text.]" if text is None else text


def _without_markup(markup: str) -> str:
    markup = _CELL.sub(" ", _BREAK.sub("\0", " ".join(markup[:MAX_HTML_CHARS].split())))
    # Plain tags go first, since deep nesting would stall the parser.
    flat = well_formed(_TAG.sub("", markup).replace("\0", "\n"))
    text = html.unescape(
        nh3.clean(flat, tags=set(), clean_content_tags={"script", "style", "title"})
    )
    return "\n".join(filter(None, (" ".join(row.split()) for row in text.splitlines())))
