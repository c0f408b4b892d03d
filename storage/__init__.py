"""Another name for `subagents.storage`, which an app's own `storage.py` cannot hide."""

from subagents.storage import StoreError, open_store

__all__ = ["StoreError", "open_store"]
