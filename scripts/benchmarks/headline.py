# SPDX-License-Identifier: GPL-2.0
"""Every remedy on PostgreSQL: with AWS's script, and over time."""

from __future__ import annotations

from pathlib import Path
from typing import Iterator

from . import real_server
from .ab_runs import shown_reports
from .real_server import CURRENT, SWAPPING
from .targets import Target

ARMS = "lazy,none,shield,huge-2m,prewarm"

AWS_SCRIPT = real_server.job(
    "aws-script", SWAPPING, "simple-update", ARMS,
    "--warmup", "1", "--transactions", "16")
# This pool is full after about 20 transactions of each client.
THROUGH_THE_FILL = real_server.job(
    "through-the-fill", SWAPPING, "select-only", ARMS,
    "--warmup", "1", "--transactions", "48", "--shared-buffers-mb", "256")
# Its waiters read before they swap. The window ends before the pool is full.
NEW_LOCK = real_server.job(
    "pg17-filling", CURRENT, "select-only", "lazy,shield,huge-2m",
    "--warmup", "1", "--transactions", "20", "--shared-buffers-mb", "256")


def headline(output: Path) -> Iterator[Target]:
    """every remedy with AWS's script, and over time as a pool fills"""
    shown_reports([AWS_SCRIPT, THROUGH_THE_FILL, NEW_LOCK], output)
    return iter(())
