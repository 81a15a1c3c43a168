# SPDX-License-Identifier: GPL-2.0
"""Unmodified PostgreSQL under pgbench, on 96 simulated CPUs."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Iterator

from shield_ab.records import Report
from testbed.arch import ARM64

from .ab_runs import Job, shown_reports, simulated
from .servers import Server, premap_library
from .targets import Target, median, ratio_target, show_table

ROUNDS = 3
SCALE = 50
SWAPPING, CURRENT = Server(SCALE, old=True), Server(SCALE)
# The clients, the threads and the protocol are ab's defaults, which are AWS's.
COMMON = ["--shared-buffers-mb", "1024", "--warmup", "2",
          "--transactions", "8"]


def job(name: str, server: Server, script: str, arms: str, *more: str,
        rounds: int = ROUNDS, kernel: str = "7.0-arm64") -> Job:
    return Job(name, replace(simulated(kernel), memory_mb=8192),
               [*COMMON, "--script", script, "--arms", arms,
                "--rounds", str(rounds), *more], server)


NEW_LOCK = job("pg17-select-only", CURRENT, "select-only",
               "lazy,none,grace,shield")
RUNBOOK_OPTIONS = "--preset aws --arms lazy,none,shield,huge-2m"
RUNBOOK = Job("runbook", replace(simulated(), memory_mb=8192), [
    *RUNBOOK_OPTIONS.split(), "--shared-buffers-mb", "256", "--clients", "192",
    "--warmup", "1", "--transactions", "8", "--rounds", "1"],
    replace(SWAPPING, setup="aws"))


def _show_distance_to_huge_pages(report: Report) -> None:
    """Split the time that huge pages save on a transaction, beside grace."""
    grace, premapped, huge = (1e6 / median(report, arm)
                              for arm in ("grace", "preload", "huge-2m"))
    parts = {"faults under the lock": grace - premapped,
             "all other faults": premapped - huge}
    show_table("from grace to 2 MB pages", {
        name: {"us per transaction": saved, "%": 100 * saved / (grace - huge)}
        for name, saved in parts.items()})


def postgresql(output: Path) -> Iterator[Target]:
    """PostgreSQL 15.18 and 17, select-only, on 96 simulated CPUs"""
    old = job("pg15-select-only", SWAPPING, "select-only",
              "lazy,none,grace,shield,preload,prewarm,thp,huge-2m",
              "--preload", str(premap_library(ARM64)))
    found = shown_reports([old, NEW_LOCK], output)
    _show_distance_to_huge_pages(found[old.name])
    yield ratio_target(old.name, found[old.name], "none", "lazy", lowest=1.5)
    yield ratio_target(old.name, found[old.name], "grace", "none", lowest=1)
    yield ratio_target(NEW_LOCK.name, found[NEW_LOCK.name], "grace", "lazy",
                       lowest=0.97)


def updates(output: Path) -> Iterator[Target]:
    """the same two with simple-update, which is AWS's script"""
    shown_reports([
        job(name, server, "simple-update", "lazy,none,grace,shield")
        for name, server in (("pg15-simple-update", SWAPPING),
                             ("pg17-simple-update", CURRENT))], output)
    return iter(())


def aws(output: Path) -> Iterator[Target]:
    """the runbook's command, scaled down in data, clients and time"""
    shown_reports([RUNBOOK], output)
    return iter(())


def profile(output: Path) -> Iterator[Target]:
    """where PostgreSQL 15.18 spends its time in the collapse"""
    shown_reports([job("pg15-profile", SWAPPING, "simple-update", "lazy",
                       "--perf", rounds=1)], output)
    return iter(())
