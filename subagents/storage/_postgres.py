"""A store in a PostgreSQL database."""

import hashlib
import os
import re
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from platformdirs import user_config_path
from sqlalchemy.dialects.postgresql import TSQUERY

from ._database import BUSY_SECONDS, THREADS, Database, Lock, StoreError, Word
from ._sealing import secret_in

# A URL's own parameters win over these. With them, a server that vanishes is noticed in 30 s.
_DEFAULTS = {
    "application_name": "shiny-subagents",
    "connect_timeout": BUSY_SECONDS,
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}

# All of it ends with the transaction, so that PgBouncer may hand the connection on.
_TAKE_LOCK = sa.text(
    f"SELECT set_config('lock_timeout', '{BUSY_SECONDS}s', true),"
    " set_config('idle_in_transaction_session_timeout', '20s', true),"
    " pg_advisory_xact_lock(:key)"
)

# Its tables have no prefix, so they get a schema of their own wherever one can be made.
_SCHEMA_FOR_DBOS = sa.text(
    "SELECT CASE WHEN to_regnamespace('subagents_dbos') IS NOT NULL"
    " OR has_database_privilege(current_database(), 'CREATE')"
    " THEN 'subagents_dbos' ELSE current_schema() END"
)

_words = sa.table("subagents_words", sa.column("rowid"), sa.column("words"))
# Not `to_tsvector`, whose parser depends on the server's locale.
_ADD_WORDS = sa.text(
    "INSERT INTO subagents_words VALUES (:entry, array_to_tsvector(string_to_array(:words, ' ')))"
)


class Postgres(Database):
    clock = sa.literal_column("extract(epoch FROM clock_timestamp())::float8", sa.Float)

    def __init__(self, address: str) -> None:
        """`address` is the URL after its scheme."""
        given = _parameters(address)
        place = ":".join(given[key] for key in ("host", "port") if key in given)
        self.name = f"postgresql://{place}/{given.get('dbname', '')}"
        self.password = given.get("password")
        fixed = {"client_encoding": "utf8", "prepare_threshold": None}
        self._connect_args = _DEFAULTS | given | fixed
        super().__init__(self._new_engine(pool_size=THREADS + 1))  # One renews the leases.

    def for_dbos(self) -> tuple[sa.Engine, str]:
        schema: str = self.transact(lambda db: db.scalar(_SCHEMA_FOR_DBOS))
        return self._new_engine(pool_size=2, pool_pre_ping=True), schema

    def _new_engine(self, **pool: Any) -> sa.Engine:
        return sa.create_engine(
            "postgresql+psycopg://",
            connect_args=self._connect_args,
            isolation_level="READ COMMITTED",
            hide_parameters=True,
            **pool,
        )

    def begin(self, db: sa.Connection, lock: Lock | None) -> None:
        if lock is None:
            db.exec_driver_sql(
                "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY;"
                f" SET LOCAL lock_timeout = '{BUSY_SECONDS}s'"
            )
        else:
            digest = hashlib.sha256(ascii(("subagents", *lock)).encode()).digest()
            db.execute(_TAKE_LOCK, {"key": int.from_bytes(digest[:8], signed=True)})

    def is_about_the_connection(self, error: sa.exc.DBAPIError) -> bool:
        return getattr(error.orig, "sqlstate", None) is None

    def wipe(self) -> None:
        """The server's own vacuum does it."""

    def add_words(self, db: sa.Connection, entry: int, words: Sequence[str]) -> None:
        db.execute(_ADD_WORDS, {"entry": entry, "words": " ".join(words)})

    def having_words(self, either: Sequence[Sequence[Word]]) -> sa.Select[Any]:
        query = " | ".join(" & ".join(map(_quoted, words)) for words in either)
        return sa.select(_words.c.rowid).where(
            _words.c.words.bool_op("@@")(sa.cast(query, TSQUERY))
        )

    def own_secret(self, make: bool) -> str | None:
        """Every host has the password, and a redeploy keeps it. Neither holds for a file."""
        password = self.password or os.environ.get("PGPASSWORD")
        folder = user_config_path("shiny-subagents", appauthor=False)
        return password or secret_in(folder / "sign-ins.key", make)


def _quoted(word: Word) -> str:
    text, is_start = word
    return "'" + text.replace("\\", "\\\\").replace("'", "''") + ("':*" if is_start else "'")


def _parameters(address: str) -> dict[str, Any]:
    try:
        import psycopg
    except ImportError:
        raise StoreError('PostgreSQL needs its driver: pip install "psycopg[binary]".') from None
    try:
        given: dict[str, Any] = psycopg.conninfo.conninfo_to_dict(f"postgresql://{address}")
    except (psycopg.Error, UnicodeError):
        given = {"port": "unreadable"}
    # A bare @ or / in a password moves part of it into these, which messages repeat.
    spilled = "@" in given.get("host", "") + given.get("dbname", "")
    if spilled or not re.fullmatch(r"[\d,]*", given.get("port", "")):
        raise StoreError(
            "The store's URL is not of the form postgresql://user:password@host:5432/database, "
            "or has an unknown parameter. In a password, write @ as %40, / as %2F and % as %25."
        )
    return given
