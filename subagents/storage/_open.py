"""From a URL to a database that is ready for use."""

import re

from ._database import Database, StoreError
from ._postgres import Postgres
from ._sign_ins import seal_all
from ._sqlite import Sqlite


def open_database(url: str, *, create: bool = True) -> Database:
    database = _named(url)
    try:
        database.prepare(create=create)
        if create:
            seal_all(database)
    except BaseException:
        database.close()
        raise
    return database


def _named(url: str) -> Database:
    if not isinstance(url, str):
        raise TypeError(f"The store's URL must be a string, not {type(url).__name__}.")
    # Not parsed as a URL, since ?, # and % are ordinary in a path. Nor is it repeated in the
    # message, since it may hold a password.
    scheme, separator, rest = url.strip().partition("://")
    if separator and re.fullmatch(r"postgres(ql)?(\+\w+)?", scheme, re.IGNORECASE):
        return Postgres(rest)
    if scheme.lower() == "sqlite" and rest.startswith("/") and rest not in ("/", "/:memory:"):
        return Sqlite(rest[1:])
    raise StoreError(
        "The store must be named as sqlite:///path/to/file.db "
        "or postgresql://user:password@host/database."
    )
