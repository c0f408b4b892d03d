"""A throwaway PostgreSQL server on loopback."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg

from .apps import free_port
from .programs import program
from .waiting import until

PASSWORD = "p@ss/word"


class Postgres:
    def __init__(self, *, durable=False):
        self._sync = "on" if durable else "off"
        # Not pytest's folder: the server will not run as root, and only root can enter that.
        self._folder = Path(tempfile.mkdtemp(prefix="subagents-postgres-"))
        self._as = {"cwd": self._folder, **({"user": "nobody"} if os.getuid() == 0 else {})}
        if "user" in self._as:
            shutil.chown(self._folder, "nobody")
        self._bin = Path(program("initdb")).resolve().parent
        self.port = free_port()
        self.log = self._folder / "log"
        (self._folder / "password").write_text(PASSWORD)
        setup = "-D data -U app --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync"
        subprocess.run(
            [self._bin / "initdb", *setup.split()],
            check=True,
            stdout=subprocess.DEVNULL,
            **self._as,
        )

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-D data -h 127.0.0.1 -p {self.port} -c unix_socket_directories="
        options += f" -c fsync={self._sync}"
        with self.log.open("a") as log:
            command = [self._bin / "postgres", *options.split()]
            self._process = subprocess.Popen(command, stderr=log, **self._as)
        self.pid = self._process.pid
        until(self._answers, "PostgreSQL to start")

    def stop(self):
        self._process.send_signal(signal.SIGINT)  # It cuts every connection.
        self._process.wait(60)

    def url(self, database="postgres"):
        return f"postgresql://app:p%40ss%2Fword@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"test_{secrets.token_hex(4)}"
        with psycopg.connect(self.url(), autocommit=True) as db:
            db.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def _answers(self):
        assert self._process.poll() is None, self.log.read_text()
        try:
            psycopg.connect(self.url()).close()
        except psycopg.OperationalError:
            return False
        return True
