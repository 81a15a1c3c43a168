# SPDX-License-Identifier: GPL-2.0
"""Run jobs, side by side where they can stand a busy host."""

from __future__ import annotations

import os
import re
import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Sequence

from shield_ab import machine
from shield_ab.cli import Failure
from testbed import parallel

from . import jobs, score
from .score import Score

# A guest's memory, and QEMU's own.
JOB_KB = 5 * 2**20


def _run(name: str) -> Score:
    print(f"\n== {name} ==", flush=True)
    job, start = jobs.JOBS[name], time.monotonic()
    try:
        found = job.run()
    except Failure as failure:
        found = score.of_check(False, str(failure))
    for skip in found.skips:
        if not any(re.search(known, skip) for known in job.skips):
            found.failed += score.of_check(False, f"a new skip: {skip}").failed
    found.seconds = time.monotonic() - start
    return found


def _run_logged(name: str, log: Path) -> tuple[str, Score]:
    with open(log, "wb") as out:
        os.dup2(out.fileno(), sys.stdout.fileno())
    return name, _run(name)


def _side_by_side(names: Sequence[str], at_once: int) -> dict[str, Score]:
    """Progress is shown as it comes, and a job's results when it has ended."""
    found = {}
    with tempfile.TemporaryDirectory() as logs:
        calls = [partial(_run_logged, one, Path(logs, one)) for one in names]
        for name, ended in parallel.results(calls, at_once):
            with open(Path(logs, name), "rb") as log:
                shutil.copyfileobj(log, sys.stdout.buffer)
            sys.stdout.flush()
            found[name] = ended
    return found


def run_all(names: Sequence[str]) -> dict[str, Score]:
    robust = [name for name in names if name not in jobs.NEED_AN_IDLE_HOST]
    at_once = min(len(robust), len(os.sched_getaffinity(0)),
                  machine.meminfo_kb("MemTotal") // JOB_KB)
    found = {}
    if at_once > 1:
        print(f"suite: running {len(robust)} jobs, {at_once} at a time",
              flush=True)
        found = _side_by_side(robust, at_once)
    return {name: found.get(name) or _run(name) for name in names}
