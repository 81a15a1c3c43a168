# SPDX-License-Identifier: GPL-2.0
"""Count backoff sleeps, and profile, with perf."""

from __future__ import annotations

import collections
import re
import shutil
import subprocess
from pathlib import Path

from . import machine
from .process import Argv
from .store import Record

SLEEP_EVENT = "syscalls:sys_enter_clock_nanosleep"
SPIN_FUNCTIONS = ("s_lock", "perform_spin_delay", "spinlock_wait")
SAMPLES_PER_SECOND = 49


def can_count_sleeps() -> bool:
    event = Path("/sys/kernel/tracing/events", *SLEEP_EVENT.split(":"))
    return bool(shutil.which("perf")) and event.exists()


def sleep_counter(counts: Path) -> Argv:
    """Return a command prefix. A spinlock backs off by clock_nanosleep()."""
    if not can_count_sleeps():
        return []
    return ["perf", "stat", "-a", "-x", ",", "-o", counts, "-e", SLEEP_EVENT,
            "--filter", 'comm == "postgres"', "--"]


def sleeps(counts: Path) -> int | None:
    match = re.search(r"^(\d+),", machine.read(counts), re.M)
    return int(match[1]) if match else None


def profiler(data: Path) -> Argv:
    return ["perf", "record", "-q", "-a", "-g", "-N", "-e", "cpu-clock", "-F",
            str(SAMPLES_PER_SECOND), "-o", data, "--"]


def summarise(script: str) -> Record:
    """Find the spinlock's share in the output of perf script -F ip,sym."""
    stacks = [[line.split(maxsplit=1)[-1] for line in block.splitlines()
               if line.strip()] for block in script.split("\n\n")]
    stacks = [stack for stack in stacks if stack]
    spinning = [stack for stack in stacks if stack[0] in SPIN_FUNCTIONS]
    callers = collections.Counter(
        next((name for name in stack if name not in SPIN_FUNCTIONS),
             "[unknown]") for stack in spinning)
    return {"samples": len(stacks),
            "s_lock_share": len(spinning) / max(1, len(stacks)),
            "callers": {name: count / len(stacks)
                        for name, count in callers.most_common(5)}}


def profile(data: Path) -> Record:
    return summarise(subprocess.run(
        ["perf", "script", "-f", "-i", data, "-F", "ip,sym", "--no-inline",
         "--max-stack", "4"],
        capture_output=True, text=True, errors="replace", check=False).stdout)
