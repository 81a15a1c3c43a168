# SPDX-License-Identifier: GPL-2.0
"""make demo: the regression and the fix, for a newcomer."""

from __future__ import annotations

from pathlib import Path

from abtest import plain
from abtest.arms import ARMS
from abtest.store import Record

from . import guests, parts

SWEEP = """\
Server processes share a spinlock, and take page faults while they hold it.
Each time that the kernel deschedules the holder, all the others must wait.
The first figure counts that, per 10,000 times that the lock was taken."""

POSTGRESQL = """\
Unmodified PostgreSQL, just after a restart. A backend sleeps when it has
spun on a lock for too long, so sleeps stand for descheduled holders."""


def _section(story: str, report: Record, metric: str, title: str) -> str:
    counts, rates = report["metrics"][metric], report["metrics"]["tps"]
    table = [["", title, "vs lazy", "tps", "tps differs?", ""]]
    for arm, row in counts.items():
        ratio = row["ratio"]
        table.append([
            arm, plain.number(row["mean"]),
            "-" if ratio is None else plain.factor(ratio) + "x",
            plain.number(rates[arm]["mean"]),
            {"baseline": "", "better": "higher", "worse": "lower"}.get(
                rates[arm]["verdict"], "not clearly"), ARMS[arm].about])
    return "\n\n".join([story, plain.columns(table),
                        "\n".join(map(plain.wrap, plain.method(report)))])


def show(output: Path) -> None:
    sweep, postgresql = guests.ab("7.0", output, {
        "demo-clocksweep": parts.sweep("lazy,full,none,eager,grace,huge-2m",
                                       rounds=4, duration=2),
        "demo-postgresql": parts.pgbench("lazy,grace", 3),
    }, parts.SCALE).values()
    print("", _section(SWEEP, sweep, parts.HOLDERS, "preempted"), "",
          _section(POSTGRESQL, postgresql, "backoff_sleeps", "sleeps"), "",
          "On two CPUs few processes wait, so tps says little: the counts are "
          "the evidence.", sep="\n")
