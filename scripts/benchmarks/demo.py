# SPDX-License-Identifier: GPL-2.0
"""make demo: the regression and the fix, for a newcomer."""

from __future__ import annotations

from pathlib import Path

from shield_ab.arms import ARMS
from shield_ab.records import Report
from shield_ab.report import text_output
from shield_ab.report.metrics import HOLDERS

from . import ab_runs, many_cpus
from .targets import median, ratio

STORY = """\
Throughput on 96 simulated CPUs

1,024 server processes share a spinlock, and take page faults while they hold
it. Each time that the kernel deschedules the holder, all the others must wait.
Even if it never does, the faults pass through the lock one at a time.
The table has medians. "Preempted" is per 10,000 times that the lock was taken,
and "spinning" is the share of the servers' CPU time."""
ROUNDS = 3
# A request is about as long as PostgreSQL's select-only transaction. With the
# preset's longer ones, the CPUs are the limit once no holder is descheduled.
SHORT_REQUESTS = "--work 25000"


def _table(report: Report) -> str:
    return text_output.columns([
        ["", "tps", "vs lazy", "preempted", "spinning", ""],
        *([arm, text_output.number(median(report, arm)),
           text_output.factor(ratio(report, arm, "lazy")) + "x",
           text_output.number(median(report, arm, HOLDERS)),
           f"{median(report, arm, 'spin_share'):.0%}", ARMS[arm].about]
          for arm in report["metrics"]["tps"])])


def show(output: Path, rounds: int) -> None:
    job = many_cpus.job("demo", "lazy,none,grace,shield,prefault",
                        sweep_options=SHORT_REQUESTS, rounds=rounds)
    report = ab_runs.reports([job], output)[job.name]
    method = "\n".join(map(text_output.wrap, text_output.method(report)))
    print("", STORY, "", _table(report), "", method, sep="\n")
