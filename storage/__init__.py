"""A shinychat conversation store on SQLite or PostgreSQL."""

from ._database import StoreError
from ._store import open_store

__all__ = ["StoreError", "open_store"]
