# SPDX-License-Identifier: GPL-2.0
"""Count backoff sleeps, and profile, with perf."""

from __future__ import annotations

import collections
import fnmatch
import functools
import re
import shutil
import subprocess
from pathlib import Path
from typing import Sequence

from .. import machine
from ..cli import project_file
from ..postgresql_versions import SINCE
from ..records import Profile
from .process import Argv

# A spinlock backs off by pg_usleep(), whose system call has changed.
NANOSLEEP = ("syscalls:sys_enter_clock_nanosleep", 'comm == "postgres"')
SELECT = ("syscalls:sys_enter_pselect6", 'comm == "postgres" && n == 0')

SPINNING = re.compile("|".join(map(fnmatch.translate, re.findall(
    r'"(.+?)"', project_file("userspace/spin_functions.h").read_text()))))


@functools.lru_cache(maxsize=None)
def why_unable(*options: str) -> str | None:
    """Try perf with these options, and return its complaint if it fails."""
    if not shutil.which("perf"):
        return "perf is not installed"
    done = subprocess.run(["perf", *options, "-a", "-o", "/dev/null", "true"],
                          capture_output=True, text=True, errors="replace",
                          check=False)
    if not done.returncode:
        return None
    return " ".join(done.stderr.split())[:200] or "perf failed"


def why_no_sleep_counts() -> str | None:
    return why_unable("stat", "-e", NANOSLEEP[0], "--filter", NANOSLEEP[1],
                      "-e", SELECT[0], "--filter", SELECT[1])


def why_no_profile() -> str | None:
    return why_unable("stat", "-e", "cpu-clock")


def sleep_counter(counts: Path, major_version: int) -> Argv:
    """Return a command prefix that counts PostgreSQL's backoff sleeps."""
    if why_no_sleep_counts():
        return []
    event, only = NANOSLEEP if major_version >= SINCE["NANOSLEEP"] else SELECT
    return ["perf", "stat", "-a", "-x", ",", "-o", counts, "-e", event,
            "--filter", only, "--"]


def sleeps(counts: Path) -> int | None:
    match = re.search(r"^(\d+),", machine.read(counts), re.M)
    return int(match[1]) if match else None


def profiler(data: Path, short: bool) -> Argv:
    """Return a command prefix. A short run needs its samples closer."""
    per_second = 499 if short else 49
    # Like a profile of cycles, :I leaves the idle CPUs out.
    return ["perf", "record", "-q", "-a", "-g", "-N", "-e", "cpu-clock:I",
            "-F", str(per_second), "-k", "CLOCK_REALTIME", "-o", data, "--"]


def summarise(script: str) -> Profile:
    """Find the spinlock's share in the output of perf script -F ip,sym."""
    stacks = [[line.split(maxsplit=1)[-1] for line in block.splitlines()
               if line.strip()] for block in script.split("\n\n")]
    stacks = [stack for stack in stacks if stack]
    spinning = [stack for stack in stacks if SPINNING.fullmatch(stack[0])]
    callers = collections.Counter(
        next((name for name in stack if not SPINNING.fullmatch(name)),
             "[unknown]") for stack in spinning)
    return {"samples": len(stacks),
            "s_lock_share": len(spinning) / max(1, len(stacks)),
            "callers": {name: count / len(stacks)
                        for name, count in callers.most_common(5)}}


def profile(data: Path, window: Sequence[float] = ()) -> Profile:
    """Summarise all samples, or those between two times since the epoch."""
    only = ["--time", "{:.6f},{:.6f}".format(*window)] if window else []
    return summarise(subprocess.run(
        ["perf", "script", "-f", "-i", data, "-F", "ip,sym", "--no-inline",
         "--max-stack", "4", *only],
        capture_output=True, text=True, errors="replace", check=False).stdout)
