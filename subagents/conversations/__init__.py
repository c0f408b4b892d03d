"""A conversation owns its work, its records and its writes. Nothing here holds a session."""

from ._access import REFUSED, Access
from ._conversation import Conversation, Saving
from ._file_keeping import Opened, file_table_of
from ._job_runner import Host, JobRunner, has_background, job_runner_of
from ._job_view import JobCall
from ._own_values import title_usage_in, turn_times
from ._place import Mark, Place
from ._reader import REFUSED_FILE, Reader, Reading, Source, Status, Unread
from ._registry import registry
from ._results import large_results
from ._revisions import mapped, unescape
from ._saved import DEFAULT_MAX_BYTES, SavedRecords
from ._stored import StoredConversation, Watcher
from ._writer import snapshot

__all__ = [
    "DEFAULT_MAX_BYTES",
    "REFUSED",
    "REFUSED_FILE",
    "Access",
    "Conversation",
    "Host",
    "JobCall",
    "JobRunner",
    "Mark",
    "Opened",
    "Place",
    "Reader",
    "Reading",
    "SavedRecords",
    "Saving",
    "Source",
    "Status",
    "StoredConversation",
    "Unread",
    "Watcher",
    "file_table_of",
    "has_background",
    "job_runner_of",
    "large_results",
    "mapped",
    "registry",
    "snapshot",
    "title_usage_in",
    "turn_times",
    "unescape",
]
