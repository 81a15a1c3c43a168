# SPDX-License-Identifier: GPL-2.0
"""make demo: the regression and the fix, for a newcomer."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Callable

from shield_ab.arms import ARMS
from shield_ab.records import Report
from shield_ab.report import text_output
from shield_ab.report.metrics import HOLDERS
from testbed import lockstep, parallel, products
from testbed.steps import say

from . import ab_runs, many_cpus
from .targets import mean, ratio

STORY = """\
Throughput on 96 simulated CPUs

1,024 server processes share a spinlock, and take page faults while they hold
it. Each time that the kernel deschedules the holder, all the others must wait.
Even if it never does, the faults pass through the lock one at a time.
The table has means. "Preempted" is per 10,000 times that the lock was taken,
and "spinning" is the share of the servers' CPU time.

This is Debian's own kernel, which has no PREEMPT_NONE. The module's mode eager
stands for it, by sending the interrupt that PREEMPT_NONE sent. HRTICK is off,
as it was on the reported kernel. The load is the extreme case, in which every
request takes the lock, so a real server gains less."""
GUEST = replace(ab_runs.simulated("stock-arm64"), bare=True)
ARMS_SHOWN = "lazy,eager,shield,prefault"
ROUNDS = 1
# A request is about as long as PostgreSQL's select-only transaction. With the
# preset's longer ones, the CPUs are the limit once no holder is descheduled.
SHORT_REQUESTS = "--work 25000"


def _table(report: Report) -> str:
    return text_output.columns([
        ["", "tps", "vs lazy", "preempted", "spinning", ""],
        *([arm, text_output.number(mean(report, arm)),
           text_output.factor(ratio(report, arm, "lazy")) + "x",
           text_output.number(mean(report, arm, HOLDERS)),
           f"{mean(report, arm, 'spin_share'):.0%}", ARMS[arm].about]
          for arm in report["metrics"]["tps"])])


def _prepare() -> None:
    """Fetch and build side by side what the guest would wait for in turn."""
    say("the first demo takes about 8 minutes on 2 cores, and later ones 3")
    makers: list[Callable[[], Path]] = [
        lockstep.qemu, partial(products.module, GUEST.kernel),
        partial(products.programs, GUEST.kernel.arch, bare=True)]
    list(parallel.results(makers, len(makers)))


def show(output: Path, rounds: int) -> None:
    _prepare()
    job = many_cpus.job("demo", ARMS_SHOWN, GUEST, SHORT_REQUESTS,
                        ["--hrtick", "off"], rounds)
    report = ab_runs.reports([job], output)[job.name]
    method = "\n".join(map(text_output.wrap, text_output.method(report)))
    print("", STORY, "", _table(report), "", method, sep="\n")
