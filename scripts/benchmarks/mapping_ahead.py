# SPDX-License-Identifier: GPL-2.0
"""What mapping ahead gains, and what it costs where it cannot help."""

from __future__ import annotations

import statistics
from dataclasses import replace
from pathlib import Path
from typing import Iterator

from shield_ab.records import Report
from testbed.guest import LOAD

from . import many_cpus, real_server
from .ab_runs import Job, shown_reports, simulated, stored_figures
from .real_server import CURRENT, ROUNDS, SWAPPING
from .servers import Server
from .targets import Target, ratio_target, show_table

PAGE_TABLES = "page_tables_mb"
MEMORY_MB = 10240


def long_job(name: str, server: Server, script: str, arms: str, *more: str,
             transactions: int = 64) -> Job:
    """One transaction of warm-up leaves most of the mapping to the window."""
    short = real_server.job(name, server, script, arms, "--warmup", "1",
                            "--transactions", str(transactions), *more)
    return replace(short, guest=replace(short.guest, memory_mb=MEMORY_MB))


COLD = (
    long_job("pg15-select-only-long", SWAPPING, "select-only",
             "grace,shield,huge-2m,huge-shield"),
    long_job("pg15-simple-update-long", SWAPPING, "simple-update",
             "shield,huge-2m", transactions=24),
    long_job("pg17-select-only-long", CURRENT, "select-only",
             "lazy,shield,huge-2m"))

HRTICK = many_cpus.job("stock-hrtick-shield", "shield,prefault",
                       simulated("stock-arm64"), ab_options=["--hrtick", "on"],
                       rounds=2 * many_cpus.ROUNDS)

WARM = long_job("pg15-warm", SWAPPING, "select-only", "prewarm,prewarm-shield")
# A thread of pgbench waits while it connects, so each client has its own.
RECONNECTING = long_job("pg15-reconnecting", SWAPPING, "select-only",
                        "lazy,shield", "--connection", "each", "--clients",
                        "8", "--threads", "8", transactions=100)
# The server does the work when the load asks for it.
RANDOM = Job("random-access", replace(simulated(), memory_mb=MEMORY_MB), [
    "--workload", "command", "--arms", "lazy,shield",
    "--rounds", str(ROUNDS), "--ready", "mkfifo /tmp/score",
    "--server", "until [ -p /tmp/score ]; do sleep 0.1; done; "
    '"$PS_BUILD/selftests/random_bench" >/tmp/score; sleep 1000',
    "--load", "cat /tmp/score; rm /tmp/score", "--metric", r"(\d+) reads"])


def _workers_target(name: str, report: Report, arm: str = "shield") -> Target:
    """Both times are those of the whole run, with its start and warm-up."""
    return Target(f"{name}: workers' time / members' time", statistics.median(
        run["shield"]["ahead_worker_ns"] / 1e9 / run["metrics"]["server_cpu_s"]
        for run in report["runs"] if run["arm"] == arm), highest=0.1)


def ahead(output: Path) -> Iterator[Target]:
    """the shield against huge pages, and against prefaulting under HRTICK"""
    found = shown_reports([*COLD, HRTICK], output)
    yield ratio_target(HRTICK.name, found.pop(HRTICK.name), "shield",
                       "prefault", lowest=0.9)
    for name, report in found.items():
        yield ratio_target(name, report, "shield", "huge-2m", lowest=0.9)
        yield _workers_target(name, report)
    first = COLD[0].name, found[COLD[0].name]
    yield ratio_target(*first, "shield", "grace", highest=1.1,
                       metric=PAGE_TABLES)
    yield ratio_target(*first, "huge-shield", "huge-2m", lowest=0.98)


def harm(output: Path) -> Iterator[Target]:
    """a warm pool, a connection for each transaction, and random access"""
    found = shown_reports([WARM, RECONNECTING, RANDOM], output)
    for name, report in found.items():
        without, shielded = report["metrics"]["tps"]
        yield ratio_target(name, report, shielded, without, lowest=0.98)
        yield _workers_target(name, report, shielded)


def waits(output: Path) -> Iterator[Target]:
    """how often a fault waits for a page that a worker has locked"""
    show_table("waits for a locked page", stored_figures(
        output / "folio-waits.json", simulated(), [
            LOAD, "python3 -m benchmarks.in_guest.count_folio_waits "
            f"{many_cpus.WORKLOAD} --duration {many_cpus.SECONDS}"]))
    return iter(())
