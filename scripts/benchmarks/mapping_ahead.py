# SPDX-License-Identifier: GPL-2.0
"""Whether mapping ahead keeps up, and what it costs where it cannot help."""

from __future__ import annotations

import statistics
from dataclasses import replace
from pathlib import Path
from typing import Iterator

from shield_ab.records import Report

from . import demo, many_cpus
from .ab_runs import Job, shown_reports, simulated
from .real_server import MEMORY_MB, same_work
from .targets import Target, guard, ratio_target

ROUNDS = 3
# Most of a run's cost on the host is in connecting the clients.
FEWER_CLIENTS = "--clients", "256", "--threads", "32"

# At 64 bytes each, 524,288 descriptors fill 16 page tables.
STEADY = many_cpus.job(
    "steady-sweep", "shield,prefault",
    sweep_options=f"{demo.SHORT_REQUESTS} --buffers 1048576",
    ab_options=["--duration", "1"], rounds=1)

TABLES = same_work("pg15-page-tables", "grace,shield", 64, *FEWER_CLIENTS,
                   rounds=ROUNDS)
WARM = same_work("pg15-warm", "prewarm,prewarm-shield", 256, *FEWER_CLIENTS,
                 rounds=ROUNDS)
HUGE = same_work("pg15-huge", "huge-2m,huge-shield", 256, *FEWER_CLIENTS)
# A thread of pgbench waits while it connects, so each client has its own.
RECONNECTING = same_work(
    "pg15-reconnecting", "lazy,shield", 100, "--connection", "each",
    "--clients", "8", "--threads", "8", rounds=ROUNDS)
# The server does the work when the load asks for it.
RANDOM = Job("random-access", replace(simulated(), memory_mb=MEMORY_MB), [
    "--workload", "command", "--arms", "lazy,shield",
    "--rounds", "1", "--ready", "mkfifo /tmp/score",
    "--server", "until [ -p /tmp/score ]; do sleep 0.1; done; "
    '"$PS_BUILD/selftests/random_bench" >/tmp/score; sleep 1000',
    "--load", "cat /tmp/score; rm /tmp/score", "--metric", r"(\d+) reads"])


def _workers_target(name: str, report: Report, arm: str) -> Target:
    """Both times are those of the whole run, with its start and warm-up."""
    return Target(f"{name}: workers' time / members' time", statistics.fmean(
        run["shield"]["ahead_worker_ns"] / 1e9 / run["metrics"]["server_cpu_s"]
        for run in report["runs"] if run["arm"] == arm), highest=0.1)


def ahead(output: Path) -> Iterator[Target]:
    """the shield against prefaulting, over many page tables"""
    report = shown_reports([STEADY], output)[STEADY.name]
    yield guard(ratio_target(STEADY.name, report, "shield", "prefault",
                             lowest=0.7))


def harm(output: Path) -> Iterator[Target]:
    """the shield where it cannot help, and its page tables"""
    found = shown_reports([WARM, HUGE, RECONNECTING, RANDOM, TABLES], output)
    yield ratio_target(TABLES.name, found.pop(TABLES.name), "shield", "grace",
                       highest=1.1, metric="page_tables_mb")
    for name, report in found.items():
        without, shielded = report["metrics"]["tps"]
        yield ratio_target(name, report, shielded, without, lowest=0.98)
        yield _workers_target(name, report, shielded)
