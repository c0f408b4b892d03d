"""Owners' sign-ins to outside services, encrypted. All of it blocks."""

import logging
import os

import sqlalchemy as sa

from ._database import Database, StoreError
from ._schema import credentials
from ._sealing import OLD_KEY_VARIABLE, Sealer, SignIn

log = logging.getLogger("subagents")


def all_sign_ins(database: Database) -> list[tuple[str, str]]:
    """Each one's owner and service."""
    query = sa.select(credentials.c.owner, credentials.c.service)
    return database.transact(lambda db: [(r.owner, r.service) for r in db.execute(query)])


def read_sign_in(database: Database, owner: str, service: str) -> SignIn | None:
    query = sa.select(credentials.c.data).where(_at(owner, service))
    stored = database.transact(lambda db: db.scalar(query))
    return None if stored is None else Sealer(database.own_secret).unseal(owner, service, stored)


def write_sign_in(database: Database, owner: str, service: str, sign_in: SignIn | None) -> bool:
    """None deletes it. Returns whether there was one before."""
    sealer = Sealer(database.own_secret)
    sealed = None if sign_in is None else sealer.seal(owner, service, sign_in)

    def work(db: sa.Connection) -> bool:
        had_one = db.execute(credentials.delete().where(_at(owner, service))).rowcount > 0
        if sealed:
            db.execute(credentials.insert().values((owner, service, sealed)))
        return had_one

    had_one = database.transact(work, lock=("owner", owner))
    if had_one:
        database.wipe()
    return had_one


def seal_all(database: Database) -> None:
    """Encrypt those that are not. A key changes only on request: a new one may be a slip."""
    sealer = Sealer(database.own_secret)
    rows = database.transact(lambda db: db.execute(sa.select(credentials)).all())
    may_change = os.environ.get(OLD_KEY_VARIABLE)
    chosen = [row for row in rows if may_change or isinstance(row.data, dict)]
    stale = [row for row in chosen if not sealer.is_current(row.data)]
    for row in stale:
        try:
            _seal_again(database, sealer, row.owner, row.service)
        except StoreError as error:
            log.warning("%s", error)
    if stale:
        database.wipe()


def _seal_again(database: Database, sealer: Sealer, owner: str, service: str) -> None:
    def work(db: sa.Connection) -> None:
        stored = db.scalar(sa.select(credentials.c.data).where(_at(owner, service)))
        if stored is not None:
            sealed = sealer.seal(owner, service, sealer.unseal(owner, service, stored))
            db.execute(credentials.update().where(_at(owner, service)).values(data=sealed))

    database.transact(work, lock=("owner", owner))


def _at(owner: str, service: str) -> sa.ColumnElement[bool]:
    return sa.and_(credentials.c.owner == owner, credentials.c.service == service)
