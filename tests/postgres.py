"""A private PostgreSQL server on a free loopback port, which hands out fresh databases."""

import ctypes
import itertools
import os
import pwd
import secrets
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import psycopg

from graph.store.database import Database
from tests.processes import free_port

PR_SET_PDEATHSIG = 1
MEMORY = Path("/dev/shm")


def program(name):
    """The newest of Debian's, which are not on the PATH, or else the one that is."""
    debian = Path("/usr/lib/postgresql").glob(f"*/bin/{name}")
    found = max(debian, key=lambda path: float(path.parts[-3]), default=None) or shutil.which(name)
    assert found, "The tests need PostgreSQL's server: run .ci/system-packages."
    return str(found)


class Postgres:
    """Use it in a `with` block. Unless `durable`, it does not wait for the disk.

    Databases sort text as English does, like most real ones and unlike SQLite. Skywave connects
    with a password, as their owner, who is no superuser.
    """

    def __init__(self, durable=False, parent=None):
        if not (durable or parent) and MEMORY.is_dir() and shutil.disk_usage(MEMORY).free > 2**32:
            parent = MEMORY
        self.folder = Path(tempfile.mkdtemp(prefix="skywave-postgres-", dir=parent))
        self.password = secrets.token_hex(8)
        self._settings = [] if durable else ["-c", "fsync=off", "-c", "full_page_writes=off"]
        self._numbers = itertools.count()
        self._as_user = {"cwd": self.folder}
        if os.geteuid() == 0:  # which PostgreSQL refuses to run as
            user = pwd.getpwnam("nobody")
            os.chown(self.folder, user.pw_uid, user.pw_gid)
            self._as_user |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        self.port = free_port()
        self.process = None

    def __enter__(self):
        options = ["--username=admin", "--encoding=UTF8", "--no-sync", "--locale=C"]
        options += ["--locale-provider=icu", "--icu-locale=en"]
        options += ["--auth-local=trust", "--auth-host=password", "--wal-segsize=4"]
        command = [program("initdb"), "-D", "data", *options]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self._as_user)
        self.start()
        self.execute(
            "SET password_encryption = md5", f"CREATE USER skywave PASSWORD '{self.password}'"
        )
        self.execute("CREATE DATABASE migrated OWNER skywave")
        Database(self.address("migrated")).close()
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGQUIT)
        shutil.rmtree(self.folder)

    def start(self):
        options = ["-p", str(self.port), "-h", "127.0.0.1", "-k", self.folder, "-N", "200"]
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                [program("postgres"), "-D", "data", *options, *self._settings],
                stderr=log,
                preexec_fn=_end_with_parent,
                **self._as_user,
            )
        deadline = time.monotonic() + 60
        while True:
            try:
                return self.execute("SELECT 1")
            except psycopg.OperationalError:
                hopeful = self.process.poll() is None and time.monotonic() < deadline
                assert hopeful, (self.folder / "log").read_text()[-2000:]
                time.sleep(0.03)

    def stop(self, how=signal.SIGINT):
        """SIGINT is an orderly end; SIGQUIT is a crash, from which `start` has to recover."""
        self.process.send_signal(how)
        self.process.wait(60)

    def execute(self, *statements, database="postgres"):
        """As the superuser. Returns the rows of the last statement."""
        place = {"host": str(self.folder), "port": self.port, "dbname": database}
        with psycopg.connect(user="admin", autocommit=True, **place) as connection:
            cursor = [connection.execute(statement) for statement in statements][-1]
            return cursor.fetchall() if cursor.description else None

    def address(self, name):
        return f"postgresql://skywave:{self.password}@127.0.0.1:{self.port}/{name}"

    def fresh(self, migrated=True):
        """The address of a new database without rows, or without tables too."""
        name = f"test{next(self._numbers)}"
        template = "migrated" if migrated else "template0"
        self.execute(f"CREATE DATABASE {name} OWNER skywave TEMPLATE {template} STRATEGY wal_log")
        return self.address(name)

    def drop(self, address):
        self.execute(f"DROP DATABASE {address.rpartition('/')[2]} WITH (FORCE)")


def _end_with_parent():
    """On Linux, so that no server outlives a run that was killed."""
    if prctl := getattr(ctypes.CDLL(None), "prctl", None):
        prctl(PR_SET_PDEATHSIG, signal.SIGQUIT)
