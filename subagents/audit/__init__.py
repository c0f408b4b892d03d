"""Questions about stored conversations: search, usage, who looked, and shared links.

Internal: import its names from `subagents`.
"""

from ._audit import Audit, inquiry_of, owner_scope
from ._indexer import indexer_of
from ._inquiry import Inquiry, Look
from ._items import lead_model_of
from ._query import STATUSES, Query
from ._search import MAX_HITS, NOT_ALL_INDEXED, Found, Hit
from ._sharing import (
    SHARED_KEY,
    Audience,
    Link,
    Shows,
    grant_of,
    links_to,
    make_link,
    only_outcome,
    revoke_link,
    shared_report,
)
from ._usage import By, Figures
from ._visitor import Action, Visitor

__all__ = [
    "MAX_HITS",
    "NOT_ALL_INDEXED",
    "SHARED_KEY",
    "STATUSES",
    "Action",
    "Audience",
    "Audit",
    "By",
    "Figures",
    "Found",
    "Hit",
    "Inquiry",
    "Link",
    "Look",
    "Query",
    "Shows",
    "Visitor",
    "grant_of",
    "indexer_of",
    "inquiry_of",
    "lead_model_of",
    "links_to",
    "make_link",
    "only_outcome",
    "owner_scope",
    "revoke_link",
    "shared_report",
]
