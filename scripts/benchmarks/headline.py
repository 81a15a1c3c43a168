# SPDX-License-Identifier: GPL-2.0
"""AWS's script through the filling of a pool and beyond, with each remedy."""

from __future__ import annotations

from pathlib import Path
from typing import Iterator

from . import real_server
from .ab_runs import shown_reports
from .targets import Target

# The RFC shares the runs of lazy and none, so this is on its kernel.
THROUGH_THE_FILL = real_server.job(
    "through-the-fill", real_server.SWAPPING, "simple-update",
    "lazy,none,rfc,shield,huge-2m,prewarm",
    # This pool fills in about 10 transactions of each client.
    "--shared-buffers-mb", "128", "--warmup", "1", "--transactions", "16",
    # A new server has no WAL files to recycle, and zeroing each one stops
    # every arm for as long as it then takes to fill it.
    "--pg-settings", "wal_init_zero=off", kernel="rfc-arm64")


def headline(output: Path) -> Iterator[Target]:
    """AWS's script over time, with each remedy"""
    shown_reports([THROUGH_THE_FILL], output)
    return iter(())
