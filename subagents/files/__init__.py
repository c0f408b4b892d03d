"""Files that agents make and users upload. Its public names are in `subagents`."""

from ._artifact import MAX_FILE_BYTES, Artifact, Described, numbered, safe_name, too_large
from ._frames import mark_as_utf8
from ._kinds import CSV, VEGA_LITE, is_text, kind_of, listing_of, media_type_of, size_in_words
from ._local import LocalFiles
from ._returned import Returned, is_of_a_frame
from ._uploads import (
    MAX_INLINE_BYTES,
    MAX_READ_BYTES,
    artifacts_in,
    as_sent,
    is_sent_whole,
    stand_in,
    stand_in_text,
    start_of,
    upload_in,
    upload_in_attachment,
    with_names_apart,
)

__all__ = [
    "CSV",
    "MAX_FILE_BYTES",
    "MAX_INLINE_BYTES",
    "MAX_READ_BYTES",
    "VEGA_LITE",
    "Artifact",
    "Described",
    "LocalFiles",
    "Returned",
    "artifacts_in",
    "as_sent",
    "is_of_a_frame",
    "is_sent_whole",
    "is_text",
    "kind_of",
    "listing_of",
    "mark_as_utf8",
    "media_type_of",
    "numbered",
    "safe_name",
    "size_in_words",
    "stand_in",
    "stand_in_text",
    "start_of",
    "too_large",
    "upload_in",
    "upload_in_attachment",
    "with_names_apart",
]
