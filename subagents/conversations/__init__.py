"""A conversation owns its work, its records and its writes. Nothing here holds a session."""

from ._access import REFUSED, Access
from ._allowance import DailyAllowance, DailyLimits
from ._conversation import Conversation, Saving
from ._file_keeping import Opened, file_table_of
from ._job_runner import Host, JobRunner, has_background, job_runner_of
from ._job_table import JobTable
from ._job_view import JobCall
from ._own_values import (
    TIMES_KEY,
    TurnPlace,
    node_key,
    origin_of,
    times_in,
    title_usage_in,
    turn_places,
)
from ._place import BROWSER, Mark, Place, is_only_a_browser
from ._progress import records_in_jobs
from ._ratings import Rating, rate, ratings_in
from ._reader import REFUSED_FILE, Reader, Reading, Source, Status, Unread
from ._registry import registry
from ._result_stores import ResultsApart, ResultsPlace, open_results
from ._results import large_results
from ._revisions import mapped, unescape
from ._saved import DEFAULT_MAX_BYTES, SavedRecords
from ._stored import StoredConversation, Watcher
from ._writer import snapshot

__all__ = [
    "BROWSER",
    "DEFAULT_MAX_BYTES",
    "REFUSED",
    "REFUSED_FILE",
    "TIMES_KEY",
    "Access",
    "Conversation",
    "DailyAllowance",
    "DailyLimits",
    "Host",
    "JobCall",
    "JobRunner",
    "JobTable",
    "Mark",
    "Opened",
    "Place",
    "Rating",
    "Reader",
    "Reading",
    "ResultsApart",
    "ResultsPlace",
    "SavedRecords",
    "Saving",
    "Source",
    "Status",
    "StoredConversation",
    "TurnPlace",
    "Unread",
    "Watcher",
    "file_table_of",
    "has_background",
    "is_only_a_browser",
    "job_runner_of",
    "large_results",
    "mapped",
    "node_key",
    "open_results",
    "origin_of",
    "rate",
    "ratings_in",
    "records_in_jobs",
    "registry",
    "snapshot",
    "times_in",
    "title_usage_in",
    "turn_places",
    "unescape",
]
