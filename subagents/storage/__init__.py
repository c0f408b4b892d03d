"""A shinychat conversation store on SQLite or PostgreSQL.

Only the names in `__all__` are public. The others are for the project's own packages.
"""

from ._conversations import Key as Key, Listed as Listed
from ._database import Database as Database, NoStore as NoStore, StoreError
from ._disks import is_local as is_local
from ._open import open_database as open_database
from ._sealing import KEY_VARIABLE as KEY_VARIABLE, OLD_KEY_VARIABLE as OLD_KEY_VARIABLE
from ._sign_ins import (
    all_sign_ins as all_sign_ins,
    read_sign_in as read_sign_in,
    write_sign_in as write_sign_in,
)
from ._sqlite import Sqlite as Sqlite
from ._store import SqlStore as SqlStore, open_store
from ._tables import Notes as Notes, Spent as Spent, Tables as Tables
from ._upkeep import (
    Copied as Copied,
    Whole as Whole,
    all_notes as all_notes,
    all_owners as all_owners,
    copy_beside as copy_beside,
    copy_files as copy_files,
    copy_logs as copy_logs,
    copy_sign_in as copy_sign_in,
    delete_conversation as delete_conversation,
    forget_owner as forget_owner,
    list_all as list_all,
    read_whole as read_whole,
    with_jobs as with_jobs,
    write_notes as write_notes,
    write_whole as write_whole,
)

__all__ = ["StoreError", "open_store"]


def __dir__() -> list[str]:
    return __all__
