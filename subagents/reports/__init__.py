"""Records that have passed the policy, in words and in files: for the panel and the terminal."""

from ._as_csv import csv_text
from ._as_html import report_content
from ._as_markdown import delegation_as_markdown
from ._facts import MAX_SHOWN_CHARS, card_body, decision_note, facts, files, note, opener, verbatim
from ._files import (
    ASSETS,
    MAX_SHOWN_BYTES,
    NOT_KEPT,
    TOO_LARGE_TO_SHOW,
    as_markup,
    most_shown,
    plotly_script,
)
from ._formats import FORMATS, file_name
from ._report import Format, Report, entries_of_chat, read_report
from ._rows import records_frame
from ._spending import LeadElsewhere, Spending
from ._texts import MAX_QUERY_CHARS, search, texts_in
from ._tree import Node, forest, walk
from ._words import (
    FROM_CODE,
    MARKS,
    UNFINISHED_CALL,
    decision,
    duration,
    failures_below,
    gap,
    kind_of,
    label_of,
    spent,
    status_label,
    status_notes,
    subtree_line,
    time_taken,
    totals_line,
    worked_seconds,
)

__all__ = [
    "ASSETS",
    "FORMATS",
    "FROM_CODE",
    "MARKS",
    "MAX_QUERY_CHARS",
    "MAX_SHOWN_BYTES",
    "MAX_SHOWN_CHARS",
    "NOT_KEPT",
    "TOO_LARGE_TO_SHOW",
    "UNFINISHED_CALL",
    "Format",
    "LeadElsewhere",
    "Node",
    "Report",
    "Spending",
    "as_markup",
    "card_body",
    "csv_text",
    "decision",
    "decision_note",
    "delegation_as_markdown",
    "duration",
    "entries_of_chat",
    "facts",
    "failures_below",
    "file_name",
    "files",
    "forest",
    "gap",
    "kind_of",
    "label_of",
    "most_shown",
    "note",
    "opener",
    "plotly_script",
    "read_report",
    "records_frame",
    "report_content",
    "search",
    "spent",
    "status_label",
    "status_notes",
    "subtree_line",
    "texts_in",
    "time_taken",
    "totals_line",
    "verbatim",
    "walk",
    "worked_seconds",
]
