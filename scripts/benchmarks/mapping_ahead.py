# SPDX-License-Identifier: GPL-2.0
"""What mapping ahead gains, and what it costs where it cannot help."""

from __future__ import annotations

import statistics
from dataclasses import replace
from pathlib import Path
from typing import Iterator

from shield_ab.records import Report

from . import demo, many_cpus, real_server
from .ab_runs import Job, shown_reports, simulated
from .real_server import CURRENT, ROUNDS, SWAPPING
from .servers import Server
from .targets import Target, guard, ratio_target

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
             "shield,huge-2m"),
    long_job("pg15-simple-update-long", SWAPPING, "simple-update",
             "shield,huge-2m", transactions=24),
    long_job("pg17-select-only-long", CURRENT, "select-only",
             "shield,huge-2m"))

HRTICK = many_cpus.job("stock-hrtick-shield", "shield,prefault",
                       simulated("stock-arm64"), ab_options=["--hrtick", "on"])
# At 64 bytes each, 524,288 descriptors fill 16 page tables.
STEADY = many_cpus.job(
    "steady-sweep", "shield,prefault",
    sweep_options=f"{demo.SHORT_REQUESTS} --buffers 1048576",
    ab_options=["--duration", "1"])


def _smaller_job(name: str, arms: str, transactions: int, *more: str) -> Job:
    """Most of a run's cost on the host is in connecting the clients."""
    return long_job(name, SWAPPING, "select-only", arms, "--clients", "256",
                    "--threads", "32", *more, transactions=transactions)


TABLES = _smaller_job("pg15-page-tables", "grace,shield", 64)
# These have as many transactions in all as the runs with 1,024 clients.
# The shield costs a warm pool about 1%, and its runs differ by more than that.
WARM = _smaller_job("pg15-warm-8", "prewarm,prewarm-shield", 256,
                    "--rounds", "8")
HUGE = _smaller_job("pg15-huge", "huge-2m,huge-shield", 256)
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
    return Target(f"{name}: workers' time / members' time", statistics.fmean(
        run["shield"]["ahead_worker_ns"] / 1e9 / run["metrics"]["server_cpu_s"]
        for run in report["runs"] if run["arm"] == arm), highest=0.1)


def ahead(output: Path) -> Iterator[Target]:
    """the shield against huge pages, and against prefaulting"""
    found = shown_reports([*COLD, HRTICK, STEADY], output)
    for job in (HRTICK, STEADY):
        yield guard(ratio_target(job.name, found.pop(job.name), "shield",
                                 "prefault", lowest=0.7))
    for name, report in found.items():
        yield guard(ratio_target(name, report, "shield", "huge-2m",
                                 lowest=0.8))
        yield _workers_target(name, report)


def harm(output: Path) -> Iterator[Target]:
    """the shield where it cannot help, and its page tables"""
    found = shown_reports([WARM, HUGE, RECONNECTING, RANDOM, TABLES], output)
    yield ratio_target(TABLES.name, found.pop(TABLES.name), "shield", "grace",
                       highest=1.1, metric=PAGE_TABLES)
    for name, report in found.items():
        without, shielded = report["metrics"]["tps"]
        yield ratio_target(name, report, shielded, without, lowest=0.98)
        yield _workers_target(name, report, shielded)
