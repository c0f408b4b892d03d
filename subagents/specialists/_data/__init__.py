"""Reads a conversation's data files, and runs read-only SQL on them. Every function blocks."""

from ._api import chart, describe, export, query
from ._types import DataError, Result, Source, is_data

__all__ = ["DataError", "Result", "Source", "chart", "describe", "export", "is_data", "query"]
