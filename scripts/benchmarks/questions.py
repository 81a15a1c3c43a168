# SPDX-License-Identifier: GPL-2.0
"""What an operator asks: from which load on, how soon, and for how long."""

from __future__ import annotations

from pathlib import Path
from typing import Iterator

from . import real_server
from .ab_runs import Job, shown_reports
from .targets import Target


def _as_aws(name: str, arms: str, *more: str) -> Job:
    return real_server.job(name, real_server.AS_AWS, "simple-update", arms,
                           *more)


CLIENTS = [_as_aws(f"clients-{count}", "lazy,shield", "--clients", str(count))
           for count in (128, 256, 512)]
HRTICK = _as_aws("hrtick", "lazy,shield", "--hrtick", "on")
GRANTS_ALONE = _as_aws("grants-alone", "grace,shield")
MID_LOAD = _as_aws("mid-load", "lazy,shield,collapse", "--duration", "0.4",
                   "--late", "0.15")
# This pool is full after about 20 transactions of each client.
THROUGH_THE_FILL = real_server.same_work(
    "through-the-fill", "lazy,none,shield,huge-2m", 48,
    "--shared-buffers-mb", "256")


def questions(output: Path) -> Iterator[Target]:
    """fewer clients, HRTICK, a remedy in mid-load, and a pool that fills"""
    shown_reports([THROUGH_THE_FILL, MID_LOAD, *CLIENTS, HRTICK,
                   GRANTS_ALONE], output)
    return iter(())
