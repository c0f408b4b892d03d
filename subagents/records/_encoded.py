"""A record and its JSON. Each is worked out from the other once, and only if it is needed."""

import json
import re
import zlib
from collections.abc import Callable
from functools import cached_property

import orjson

from ._models import DelegationRecord, Retention, without_file_data, without_transcript
from ._text import utf8_size

_NOT_ASCII = re.compile("[^\x00-\x7f]+")
_BREAKS_AND_EMOJI = re.compile("[\x85\u2028\u2029\U00010000-\U0010ffff]+")

# It is a record's last field. Inside a string, its quotes would be escaped.
_TRANSCRIPT = ',"transcript":['
_NOT_REQUESTED = Retention(transcript="not_requested")


def to_json(value: object) -> str:
    """JSON that is one line to every reader, `str.splitlines()` included.

    Python stores a whole string as wide as its widest character, so one emoji would make a
    16 MiB text take 64. Wide characters are therefore escaped, unless there are many.
    """
    data = orjson.dumps(value)
    text = data.decode()
    if text.isascii():
        return text
    escaped = _NOT_ASCII if len(data) < 1.05 * len(text) else _BREAKS_AND_EMOJI
    return escaped.sub(lambda found: json.dumps(found[0])[1:-1], text)


def checksum(text: str) -> str:
    return f"{zlib.crc32(text.encode('utf-8', 'surrogatepass')):08x}"


def outline_of(record: DelegationRecord) -> DelegationRecord:
    if not record.transcript:
        return record
    return record.model_copy(update={"transcript": (), "retention": _NOT_REQUESTED})


class Encoded:
    _source: Callable[[], str] | None = None

    def __init__(self, record: DelegationRecord) -> None:
        self.record = record
        self.has_transcript = bool(record.transcript)

    @staticmethod
    def read(text: str, crc32: str | None, source: Callable[[], str]) -> "Encoded":
        """Raises `ValueError` if the text is not a record. `source` gives the text again.

        If it is as it was written, the transcript can wait until someone asks for it.
        """
        item = object.__new__(Encoded)
        item._source = source
        if crc32 == checksum(text):
            item.crc32 = crc32
            at = text.find(_TRANSCRIPT)
            if at > 0 and not text.endswith(f"{_TRANSCRIPT}]}}"):
                head = DelegationRecord.model_validate_json(text[:at] + "}")
                item.outline = head.model_copy(update={"retention": _NOT_REQUESTED})
                item.has_transcript = True
                return item
        else:
            item.crc32 = None  # Its fields may be in any order, so it is always read whole.
        item.record = DelegationRecord.model_validate_json(text)
        item.has_transcript = bool(item.record.transcript)
        return item

    @cached_property
    def record(self) -> DelegationRecord:
        try:
            return DelegationRecord.model_validate_json(self.json)
        except ValueError:  # Another program gave its own transcript a checksum.
            return self.outline.model_copy(update={"retention": Retention(transcript="omitted")})

    @cached_property
    def outline(self) -> DelegationRecord:
        """The record without its transcript."""
        return outline_of(self.record)

    @cached_property
    def json(self) -> str:
        source = self._source
        if source:
            self._source = None  # It holds all the text that this was read from.
            return source()
        text = to_json(self.record.model_dump(mode="json", exclude_none=True))
        if self.record.outcome.data is None:
            return text
        # A typed answer may have a field of that name too, at which a reader must not stop.
        head, mark, transcript = text.rpartition(_TRANSCRIPT)
        return head.replace(_TRANSCRIPT, ',"transcript": [') + mark + transcript

    @cached_property
    def crc32(self) -> str | None:
        return checksum(self.json)

    @cached_property
    def size(self) -> int:
        return utf8_size(self.json)

    @cached_property
    def id(self) -> str:
        return self.outline.delegation_id

    @property
    def bare(self) -> "Encoded":
        return self._without_transcript if self.has_transcript else self.without_file_data

    @property
    def without_file_data(self) -> "Encoded":
        has_some = any(file.data for file in self.outline.outcome.files)
        return Encoded(without_file_data(self.record)) if has_some else self

    @cached_property
    def _without_transcript(self) -> "Encoded":
        return Encoded(without_transcript(without_file_data(self.outline), "size"))
