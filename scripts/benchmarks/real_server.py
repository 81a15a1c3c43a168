# SPDX-License-Identifier: GPL-2.0
"""Unmodified PostgreSQL under pgbench, on 96 simulated CPUs."""

from __future__ import annotations

from dataclasses import replace

from testbed.guest import Guest

from .ab_runs import Job, simulated
from .servers import Server

SECONDS = 0.25
SCALE = 50
MEMORY_MB = 10240
SWAPPING, CURRENT = Server(SCALE, old=True), Server(SCALE)
AS_AWS = replace(SWAPPING, setup="aws")


def job(name: str, server: Server, script: str, arms: str, *more: str,
        rounds: int = 1, guest: Guest = simulated()) -> Job:
    """The first moments of an ordinary run, with no warm-up and no barrier.

    The clients, the threads and the protocol are by default those of AWS.
    """
    return Job(name, replace(guest, memory_mb=MEMORY_MB), [
        "--shared-buffers-mb", "1024", "--duration", str(SECONDS),
        "--hrtick", "off", "--script", script, "--arms", arms,
        "--rounds", str(rounds), *more], server)


def same_work(name: str, arms: str, transactions: int, *more: str,
              rounds: int = 1) -> Job:
    """Every arm does as many transactions of select-only, from a barrier."""
    return job(name, SWAPPING, "select-only", arms, "--warmup", "1",
               "--transactions", str(transactions), *more, rounds=rounds)
