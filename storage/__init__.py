"""A shinychat conversation store on SQL."""

from ._engine import StoreError
from ._store import open_store

__all__ = ["StoreError", "open_store"]
