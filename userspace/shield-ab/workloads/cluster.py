# SPDX-License-Identifier: GPL-2.0
"""A PostgreSQL cluster of our own, reachable through its socket only."""

from __future__ import annotations

import contextlib
import os
import pwd
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Iterator, Sequence

from .. import journal, machine
from ..cli import Failure
from ..plan import Plan
from . import process

PROGRAMS = ("postgres", "initdb", "pgbench", "psql")
USUAL_BINS = ("/usr/lib/postgresql/17/bin", "/usr/pgsql-17/bin",
              "/usr/local/pgsql/bin")
ROLE = "ab"
LOADING = ("huge_pages=off", "fsync=off", "wal_level=minimal",
           "max_wal_senders=0")


def find_bin(named: str) -> Path | None:
    on_path = shutil.which("postgres")
    found = [Path(on_path).resolve().parent] if on_path else []
    for folder in [Path(named)] if named else [*found, *map(Path, USUAL_BINS)]:
        if all(os.access(folder / name, os.X_OK) for name in PROGRAMS):
            return folder.resolve()
    return None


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
        self.folder = folder / (f"pg{self.version}-scale{plan.scale}"
                                f"-fill{plan.fillfactor}")
        self.template = self.folder / "template"
        self._owner = process.Context(plan.pg_user, cwd=self.folder)
        self._socket = Path()

    def client(self, program: str, *args: str) -> list[str | Path]:
        # -X keeps psql from reading root's own .psqlrc.
        own = ["-XAtq", "-v", "ON_ERROR_STOP=1"] if program == "psql" else []
        return [self.bin / program, *own, "-h", self._socket, "-p", "5432",
                "-U", ROLE, *args, "postgres"]

    def sql(self, statement: str) -> str:
        return process.Context().check(self.client("psql", "-c", statement),
                                       self.folder / "psql.log")

    def _server(self, data: str, extra: Sequence[str]) -> list[str | Path]:
        plan = self._plan
        values = [
            f"shared_buffers={plan.shared_buffers_mb}MB",
            f"max_connections={plan.clients + 20}", "max_wal_size=16GB",
            "dynamic_shared_memory_type=mmap",
            *shlex.split(plan.pg_settings), *extra,
            # Last, so that nothing overrides them.
            "listen_addresses=", "port=5432",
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
        if journal.held():
            journal.will_undo("remove", self._socket)
        self._give(self._socket)
        server = replace(context, user=self._owner.user, cwd=self.folder
                         ).start(self._server(data, extra), log)
        try:
            pid_file = self.folder / data / "postmaster.pid"
            while "ready" not in machine.read(pid_file).split()[-1:]:
                if server.poll() is not None:
                    raise Failure("PostgreSQL did not start: " +
                                  process.tail(log))
                time.sleep(0.1)
            yield server.pid
        finally:
            server.send_signal(stop)
            server.wait()
            shutil.rmtree(self._socket)

    def create(self) -> None:
        partial = self.folder / "partial"
        shutil.rmtree(partial, ignore_errors=True)
        self.folder.mkdir(parents=True, exist_ok=True)
        self._give(self.folder)
        self._owner.check(
            [self.bin / "initdb", "-D", partial, "-U", ROLE, "--auth=trust",
             "--no-sync", "--locale=C"], self.folder / "initdb.log")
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

    def shared_mb(self) -> int:
        command = self._server(self.template.name, [])
        self._give(self.template)
        return int(self._owner.check(
            [command[0], "-C", "shared_memory_size", *command[1:], "-c",
             "log_min_messages=fatal"], self.folder / "size.log"))
