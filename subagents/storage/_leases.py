"""What work is alive in some process. Each process keeps one row, and renews it."""

import contextlib
import logging
import os
import secrets
import socket
import threading
from collections.abc import Callable, Collection

import psutil
import sqlalchemy as sa

from ._database import Database, StoreError
from ._schema import leases

LEASE_SECONDS = 20.0
RENEW_SECONDS = 5.0

log = logging.getLogger("subagents")


class Leases:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._token = secrets.token_hex(8)
        self._wanted: dict[str, frozenset[str]] = {}  # by holder
        self._written: frozenset[str] = frozenset()
        self._writing = threading.Lock()
        self._due = threading.Event()
        self._renewing = False

    def want(self, holder: str, ids: Collection[str]) -> bool:
        """Returns whether any have yet to be written. Those given up go a little later."""
        if ids:
            self._wanted[holder] = frozenset(ids)
        elif self._wanted.pop(holder, None):
            self._due.set()
        return not self._written.issuperset(ids)

    def write_new(self) -> None:
        with self._writing:
            if not self._renewing:
                # A thread, so that a busy event loop does not look like a dead process.
                threading.Thread(target=self._renew, name="leases", daemon=True).start()
                self._renewing = True
            if not self._written >= self._all():
                self._write()

    def alive(self, db: sa.Connection) -> set[str]:
        rows = db.execute(sa.select(leases).where(leases.c.expires > self._database.clock))
        others = (row for row in rows if row.process != self._process and not _has_ended(row))
        return {key for row in others for key in row.names} | self._all()

    def close(self) -> None:
        self._wanted.clear()
        with self._writing:
            if self._written:
                self._quietly(self._write)
            self._written = frozenset()
        self._due.set()

    @property
    def _process(self) -> str:
        return f"{self._token}-{os.getpid()}"

    def _all(self) -> frozenset[str]:
        return frozenset().union(*list(self._wanted.values()))

    def _renew(self) -> None:
        while True:
            self._due.wait(RENEW_SECONDS)
            self._due.clear()
            with self._writing:
                if not (self._written or self._wanted):
                    self._renewing = False
                    return
                self._quietly(self._write)

    def _write(self) -> None:
        ids, clock = self._all(), self._database.clock
        # Long expired, so that no process is renewing them now.
        done = sa.or_(leases.c.process == self._process, leases.c.expires < clock - 3600)
        row = {"process": self._process, "host": _host(), "pid": os.getpid()}

        def work(db: sa.Connection) -> None:
            db.execute(leases.delete().where(done))
            if ids:
                expires = clock + LEASE_SECONDS
                db.execute(leases.insert().values(**row, names=sorted(ids), expires=expires))

        self._database.transact(work, lock=("leases", self._process))
        self._written = ids

    def _quietly(self, work: Callable[[], None]) -> None:
        try:
            work()
        except StoreError as error:
            log.warning("The leases on running delegations were not renewed. %s", error)


def _host() -> str:
    """The same only where a process id means the same, which containers can each change."""
    names = [socket.gethostname()]
    with contextlib.suppress(OSError):
        names.append(os.readlink("/proc/self/ns/pid"))
        with open("/proc/sys/kernel/random/boot_id") as file:
            names.append(file.read().strip())
    return " ".join(names)


def _has_ended(lease: sa.Row[tuple[object, ...]]) -> bool:
    """On this host there is no need to wait for the lease to run out."""
    return bool(lease.host == _host() and not psutil.pid_exists(lease.pid))
