# SPDX-License-Identifier: GPL-2.0
"""Start the programs of a run."""

from __future__ import annotations

import contextlib
import ctypes
import os
import pwd
import select
import shutil
import signal
import subprocess
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Callable, Iterator, Mapping, Sequence, Union

from ..arms import Invalid
from ..cli import Failure
from ..plan import Plan

Argv = Sequence[Union[str, Path]]
# Raises Invalid once there is no point in waiting for a program.
Watch = Callable[[], object]

WATCH_SECONDS = 1
TAIL_BYTES = 4096
NEARLY_FULL_BYTES = 2**20

_PR_SET_PDEATHSIG = 1
_SYS_SCHED_SETATTR = {"x86_64": 314, "aarch64": 274}
LIBC = ctypes.CDLL(None, use_errno=True)


class _SchedAttr(ctypes.Structure):
    """The first version of the kernel's struct sched_attr."""

    _fields_ = [("size", ctypes.c_uint32), ("policy", ctypes.c_uint32),
                ("flags", ctypes.c_uint64), ("nice", ctypes.c_int32),
                ("priority", ctypes.c_uint32), ("runtime", ctypes.c_uint64),
                ("deadline", ctypes.c_uint64), ("period", ctypes.c_uint64)]


def _ask_for_slice(slice_us: int) -> None:
    attr = _SchedAttr(size=ctypes.sizeof(_SchedAttr), runtime=slice_us * 1000)
    number = _SYS_SCHED_SETATTR[os.uname().machine]
    if LIBC.syscall(number, 0, ctypes.byref(attr), 0):
        raise OSError(ctypes.get_errno(), "sched_setattr")


@dataclass(frozen=True)
class Context:
    """Where and as whom a program runs."""

    user: str = ""
    cgroup: Path | None = None
    cpus: frozenset[int] = frozenset()
    batch: bool = False
    slice_us: int = 0
    cwd: Path | None = None
    preload: str = ""
    env: Mapping[str, str] | None = None  # None: ours, made safe for pgbench

    def _enter(self, parent: int) -> None:
        signal.signal(signal.SIGHUP, signal.SIG_DFL)  # only we ignore it
        if self.cgroup:
            (self.cgroup / "cgroup.procs").write_text("0")
        if self.cpus:
            os.sched_setaffinity(0, self.cpus)
        if self.batch:
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        if self.slice_us:
            _ask_for_slice(self.slice_us)
        if self.user and os.geteuid() == 0:
            account = pwd.getpwnam(self.user)
            os.setgroups([])
            os.setgid(account.pw_gid)
            os.setuid(account.pw_uid)
        # If we are killed: for PostgreSQL this is an immediate shutdown.
        LIBC.prctl(_PR_SET_PDEATHSIG, signal.SIGQUIT)
        if os.getppid() != parent:
            os._exit(1)

    def start(self, argv: Argv, log: Path) -> subprocess.Popen[bytes]:
        # PGHOST and the like must not lead to somebody else's cluster.
        env = {name: value for name, value in os.environ.items()
               if not name.startswith("PG")}
        if self.preload:
            env["LD_PRELOAD"] = self.preload
        with open(log, "wb") as output:
            return subprocess.Popen(
                argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output,
                env=self.env or {**env, "LC_ALL": "C"}, cwd=self.cwd,
                preexec_fn=partial(self._enter, os.getpid()),
                start_new_session=True)

    @contextlib.contextmanager
    def running(self, argv: Argv, log: Path
                ) -> Iterator[subprocess.Popen[bytes]]:
        """Start a program that does not outlive the with block."""
        child = self.start(argv, log)
        try:
            yield child
        finally:
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGKILL)
                child.wait()

    def run(self, argv: Argv, log: Path, *watches: Watch) -> int:
        with self.running(argv, log) as child:
            return finish(child, *watches)

    def check(self, argv: Argv, log: Path) -> str:
        if self.run(argv, log):
            raise Failure(f"{Path(argv[0]).name} failed: {tail(log)}")
        return log.read_text(errors="replace").strip()


def time_limit(seconds: float, failure: str) -> Watch:
    """Start the clock. The failure's {} stands for the limit."""
    deadline = time.monotonic() + seconds

    def watch() -> None:
        if time.monotonic() > deadline:
            raise Invalid(failure.format(f"{seconds:g} s"))
    return watch


def load_limit(plan: Plan, name: str) -> Watch:
    return time_limit(plan.time_limit,
                      f"{name} had not ended after {{}}: see --timeout")


def ends_within(child: subprocess.Popen[bytes], seconds: float) -> bool:
    """Popen's own timeout would wake up often, and disturb the run."""
    if child.poll() is not None:
        return True
    with open(os.pidfd_open(child.pid), "rb", buffering=0) as ended:
        return bool(select.select([ended], [], [], max(0, seconds))[0])


def finish(child: subprocess.Popen[bytes], *watches: Watch) -> int:
    """Return the child's exit status, unless a watch raises first."""
    while watches and not ends_within(child, WATCH_SECONDS):
        for watch in watches:
            watch()
    return child.wait()


def tail(log: Path) -> str:
    """Say why a program failed. On a full disk it cannot say so itself."""
    with open(log, "rb") as file:
        file.seek(max(0, log.stat().st_size - TAIL_BYTES))
        lines = file.read().decode(errors="replace").splitlines()[-3:]
    if shutil.disk_usage(log).free < NEARLY_FULL_BYTES:
        lines.append(f"the disk of {log.parent} is full")
    return " / ".join(lines) or "it printed nothing"
