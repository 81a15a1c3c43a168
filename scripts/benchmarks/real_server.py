# SPDX-License-Identifier: GPL-2.0
"""Unmodified PostgreSQL under pgbench, on 96 simulated CPUs."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Iterator

from testbed.guest import Guest

from .ab_runs import Job, shown_reports, simulated
from .servers import Server
from .targets import Target, ratio_target

ROUNDS = 3
SECONDS = 0.25
SCALE = 50
SWAPPING, CURRENT = Server(SCALE, old=True), Server(SCALE)
AS_AWS = replace(SWAPPING, setup="aws")
# The clients, the threads and the protocol are by default those of AWS.
COMMON = ["--shared-buffers-mb", "1024", "--warmup", "2",
          "--transactions", "8"]


def job(name: str, server: Server, script: str, arms: str, *more: str,
        rounds: int = ROUNDS) -> Job:
    return Job(name, replace(simulated(), memory_mb=8192),
               [*COMMON, "--script", script, "--arms", arms,
                "--rounds", str(rounds), *more], server)


def timed_job(name: str, server: Server, script: str, arms: str, *more: str,
              rounds: int = 1, guest: Guest = simulated("rfc-arm64")) -> Job:
    """The first moments of an ordinary run, with no warm-up and no barrier."""
    return Job(name, replace(guest, memory_mb=10240), [
        "--shared-buffers-mb", "1024", "--duration", str(SECONDS),
        "--hrtick", "off", "--script", script, "--arms", arms,
        "--rounds", str(rounds), *more], server)


NEW_LOCK = job("pg17-select-only", CURRENT, "select-only",
               "lazy,none,grace,shield")
RUNBOOK_OPTIONS = "--preset aws --arms lazy,none,shield,huge-2m"
RUNBOOK = Job("runbook", replace(simulated(), memory_mb=8192), [
    *RUNBOOK_OPTIONS.split(), "--shared-buffers-mb", "256", "--clients", "192",
    "--warmup", "1", "--transactions", "8", "--rounds", "1"],
    AS_AWS)


def postgresql(output: Path) -> Iterator[Target]:
    """PostgreSQL 17, whose lock does not regress"""
    report = shown_reports([NEW_LOCK], output)[NEW_LOCK.name]
    yield ratio_target(NEW_LOCK.name, report, "grace", "lazy", lowest=0.97)


def aws(output: Path) -> Iterator[Target]:
    """the runbook's command, scaled down in data, clients and time"""
    shown_reports([RUNBOOK], output)
    return iter(())
