# SPDX-License-Identifier: GPL-2.0
"""Watch and stop a server of which we know only its command and its cgroup."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

from .. import machine
from ..arms import Invalid
from . import process

STOPPING_SECONDS = 30
POLL_SECONDS = 0.1
_START_TIME = 19  # among the fields of /proc/PID/stat that follow the name


def _age_order(pid: int) -> tuple[float, int]:
    fields = machine.read(f"/proc/{pid}/stat").rpartition(")")[2].split()
    return float(fields[_START_TIME] if fields else "inf"), pid


class Server:
    """Its main process is the shell, or the oldest that a launcher leaves."""

    def __init__(self, shell: subprocess.Popen[bytes], cgroup: Path,
                 log: Path) -> None:
        self._shell, self._cgroup, self._log = shell, cgroup, log
        self._daemon = 0

    def _processes(self) -> list[int]:
        """List those in its cgroup, and in any that it has made below."""
        return [int(pid) for folder, _, _ in os.walk(self._cgroup)
                for pid in machine.read(Path(folder, "cgroup.procs")).split()]

    def _gone(self, how: str) -> Invalid:
        return Invalid(f"the server {how}: {process.tail(self._log)}")

    def check_starting(self) -> list[int]:
        """Return its processes, or raise Invalid if it has failed."""
        status = self._shell.poll()
        if status:
            raise self._gone(f"was killed by signal {-status}" if status < 0
                             else f"exited with status {status}")
        processes = self._processes()
        if not processes:
            raise self._gone("had gone")
        return processes

    def check_serving(self) -> None:
        """A daemon may fork its way up, but must stay once it is ready."""
        processes = self.check_starting()
        if self._shell.returncode is None:
            return
        self._daemon = self._daemon or min(processes, key=_age_order)
        if self._daemon not in processes:
            raise self._gone(f"lost its main process, {self._daemon}")

    def stop(self) -> None:
        """Ask first. Whatever is left is killed with the cgroup."""
        for pid in self._processes():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)
        deadline = time.monotonic() + STOPPING_SECONDS
        while self._processes() and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
        self._shell.poll()
