# SPDX-License-Identifier: GPL-2.0
"""The README's comparison: five remedies, on three loads of PostgreSQL."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Iterator

from testbed.lockstep import Model

from . import real_server
from .ab_runs import Job, shown_reports
from .real_server import CURRENT, SWAPPING
from .servers import Server
from .targets import Target

ARMS = "lazy,none,shield,huge-2m,prewarm"
# Most of a run's cost on the host is in connecting the clients.
CLIENTS = 256
# It fills within 40 transactions of each client, and a run can go beyond that.
SMALL_POOL_MB = 128
WHILE_IT_FILLS = 36


def _job(name: str, server: Server, script: str, arms: str, transactions: int,
         *more: str, kernel: str = "7.0-arm64") -> Job:
    return real_server.job(
        name, server, script, arms, "--clients", str(CLIENTS), "--warmup", "1",
        "--transactions", str(transactions), *more, kernel=kernel)


def aws_script(name: str, arms: str, transactions: int = WHILE_IT_FILLS,
               kernel: str = "7.0-arm64") -> Job:
    return _job(name, SWAPPING, "simple-update", arms, transactions,
                "--shared-buffers-mb", str(SMALL_POOL_MB), kernel=kernel)


def on_line_cost(line_ns: int) -> Job:
    job = aws_script(f"headline-line-{line_ns}", "lazy,none,shield,huge-2m")
    return replace(job, guest=replace(job.guest,
                                      lockstep=Model(line_ns=line_ns)))


THROUGH_THE_FILL = aws_script("headline-simple-update", ARMS, 80)
SELECT_ONLY = _job("headline-select-only", SWAPPING, "select-only", ARMS, 64)
NEW_LOCK = _job("headline-pg17", CURRENT, "select-only", ARMS, 64)


def headline(output: Path) -> Iterator[Target]:
    """lazy, none, the shield, huge pages and prewarming, on PostgreSQL"""
    shown_reports([THROUGH_THE_FILL, SELECT_ONLY, NEW_LOCK], output)
    return iter(())
