# SPDX-License-Identifier: GPL-2.0
"""A PostgreSQL cluster of our own, which nobody else can log in to."""

from __future__ import annotations

import contextlib
import os
import pwd
import re
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Iterator, Sequence

from .. import journal, loan, machine
from ..cli import Failure
from ..plan import Plan
from . import process, setups

PROGRAMS = ("postgres", "initdb", "pgbench", "psql")
USUAL_BINS = ("/usr/lib/postgresql/17/bin", "/usr/pgsql-17/bin",
              "/usr/local/pgsql/bin")
ROLE = "ab"
LOOPBACK = "127.0.0.1"
WAITING_SECONDS = 600
SHARED_MEMORY_SIZE_SINCE = 15
LOADING = ("huge_pages=off", "fsync=off", "wal_level=minimal",
           "max_wal_senders=0")


def find_bin(named: str) -> Path | None:
    on_path = shutil.which("postgres")
    found = [Path(on_path).resolve().parent] if on_path else []
    for folder in [Path(named)] if named else [*found, *map(Path, USUAL_BINS)]:
        if all(os.access(folder / name, os.X_OK) for name in PROGRAMS):
            return folder.resolve()
    return None


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


def _read_into_page_cache(folder: Path) -> None:
    chunk = bytearray(2**20)
    for path in folder.glob("*/*"):
        with open(path, "rb", buffering=0) as file:
            while file.readinto(chunk):
                pass


class Cluster:
    """Its folder holds template/, never run again, and data/, a copy."""

    def __init__(self, folder: Path, programs: Path, plan: Plan) -> None:
        version = subprocess.run(
            [programs / "postgres", "--version"], capture_output=True,
            text=True, check=False).stdout.split()
        if len(version) < 3:
            raise Failure(f"{programs}/postgres does not run")
        self.version = version[2]
        self.major_version = int(re.split(r"\D", self.version)[0])
        self.bin, self._plan = programs, plan
        self._as_aws = plan.setup == "aws"
        self.folder = folder / (f"pg{self.version}-scale{plan.scale}"
                                f"-fill{plan.fillfactor}" +
                                ("-aws" if self._as_aws else ""))
        self.template = self.folder / "template"
        self._owner = process.Context(plan.pg_user, cwd=self.folder)
        self._socket = Path()
        self._tcp_port = 0  # while it listens there

    def client(self, program: str, *args: str) -> list[str | Path]:
        # -X keeps psql from reading root's own .psqlrc.
        own = ["-XAtq", "-v", "ON_ERROR_STOP=1"] if program == "psql" else []
        return [self.bin / program, *own, "-h", self._socket,
                "-p", str(self._tcp_port or 5432), "-U", ROLE, *args,
                "postgres"]

    def load_client(self, *args: str) -> list[str | Path]:
        """Return pgbench's command, over TCP if the server listens there."""
        if not self._tcp_port:
            return self.client("pgbench", *args)
        return [self.bin / "pgbench", *args,
                f"host={LOOPBACK} port={self._tcp_port} user={ROLE} "
                f"dbname=postgres passfile={self._socket / 'passfile'}"]

    def _set_password(self) -> None:
        """Any user can reach a port. Only we can enter the socket's folder."""
        password, script = secrets.token_hex(), self._socket / "password.sql"
        script.write_text("SET password_encryption = md5; "
                          f"ALTER ROLE {ROLE} PASSWORD '{password}';")
        (self._socket / "passfile").touch(0o600)
        (self._socket / "passfile").write_text(f"*:*:*:*:{password}\n")
        process.Context().check(self.client("psql", "-f", str(script)),
                                self.folder / "psql.log")

    def sql(self, statement: str) -> str:
        return process.Context().check(self.client("psql", "-c", statement),
                                       self.folder / "psql.log")

    def _server(self, data: str, extra: Sequence[str]) -> list[str | Path]:
        values = [
            *(f"{name}={value}"
              for name, value in setups.settings(self._plan).items()), *extra,
            # Last, so that nothing overrides them.
            f"listen_addresses={LOOPBACK if self._tcp_port else ''}",
            f"port={self._tcp_port or 5432}",
            f"data_directory={self.folder / data}",
            f"unix_socket_directories={self._socket}"]
        return [self.bin / "postgres", "-D", self.folder / data,
                *(word for value in values for word in ("-c", value))]

    def _give(self, path: Path) -> None:
        if os.geteuid() == 0:
            account = pwd.getpwnam(self._plan.pg_user)
            subprocess.run(["chown", "-R", f"{account.pw_uid}:"
                            f"{account.pw_gid}", path], check=True)

    @contextlib.contextmanager
    def serving(self, context: process.Context, extra: Sequence[str],
                log: Path, data: str = "data",
                stop: int = signal.SIGQUIT) -> Iterator[int]:
        """Run the server for a with block, and yield the postmaster's pid."""
        # Not in the folder, whose path may be too long for a socket's name.
        self._socket = Path(tempfile.mkdtemp(prefix="ab-socket-", dir="/tmp"))
        if loan.is_held():
            journal.will_undo("remove", self._socket)
        self._give(self._socket)
        self._tcp_port = _free_port() if self._as_aws and data == "data" else 0
        server = replace(context, user=self._owner.user, cwd=self.folder
                         ).start(self._server(data, extra), log)
        try:
            pid_file = self.folder / data / "postmaster.pid"
            deadline = time.monotonic() + WAITING_SECONDS
            while "ready" not in machine.read(pid_file).split()[-1:]:
                if server.poll() is not None or time.monotonic() > deadline:
                    raise Failure("PostgreSQL did not start: " +
                                  process.tail(log))
                time.sleep(0.01)
            if self._tcp_port:
                self._set_password()
            yield server.pid
        finally:
            server.send_signal(stop)
            # Only a clean shutdown has data to write, however long it takes.
            with contextlib.suppress(subprocess.TimeoutExpired):
                server.wait(WAITING_SECONDS if stop == signal.SIGQUIT
                            else None)
            server.kill()
            server.wait()
            shutil.rmtree(self._socket)

    def create(self) -> None:
        partial = self.folder / "partial"
        self.folder.mkdir(parents=True, exist_ok=True)
        self._give(self.folder)
        self._owner.check(
            [self.bin / "initdb", "-D", partial, "-U", ROLE,
             "--auth-local=trust", "--auth-host=md5", "--no-sync",
             "--locale=C", *(setups.AWS_INITDB if self._as_aws else ())],
            self.folder / "initdb.log")
        with self.serving(process.Context(), LOADING,
                          self.folder / "load-server.log", partial.name,
                          signal.SIGINT):
            process.Context().check(
                self.client("pgbench", "-iq", "-s", str(self._plan.scale),
                            "-F", str(self._plan.fillfactor)),
                self.folder / "load.log")
        os.sync()
        partial.rename(self.template)

    def reset(self) -> None:
        """Start from the same data, however the last run ended."""
        data = self.folder / "data"
        shutil.rmtree(data, ignore_errors=True)
        process.Context().check(["cp", "-a", "--reflink=auto", self.template,
                                 data], self.folder / "copy.log")
        self._give(data)
        os.sync()
        # AWS ran straight after loading, and a reflinked copy shares no cache.
        if self._as_aws:
            _read_into_page_cache(data / "base")

    def shared_mb(self) -> int:
        command = self._server(self.template.name, [])
        self._give(self.template)
        return int(self._owner.check(
            [command[0], "-C", "shared_memory_size", *command[1:], "-c",
             "log_min_messages=fatal"], self.folder / "size.log"))
