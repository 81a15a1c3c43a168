# SPDX-License-Identifier: GPL-2.0
"""What shieldctl profile costs a busy server."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Iterator

from testbed.guest import LOAD

from .ab_runs import simulated, stored_figures
from .real_server import CURRENT
from .targets import Target, show_table

# Starting perf and reading its recording take the same time on any machine,
# so the smallest one shows the worst case. The target is for the other.
SMALLEST_CPUS, SERVER_CPUS = 2, 8


def _watch(cpus: int, output: Path) -> dict[str, float]:
    return stored_figures(
        output / f"watching-{cpus}.json",
        replace(simulated(cpus=cpus), timeout=0),
        [LOAD, CURRENT.copy_data_in(),
         "python3 -m benchmarks.in_guest.watched_server"])


def watching(output: Path) -> Iterator[Target]:
    """the cost of shieldctl profile to PostgreSQL, on 2 and 8 CPUs"""
    rows = {f"{cpus} CPUs": _watch(cpus, output)
            for cpus in (SMALLEST_CPUS, SERVER_CPUS)}
    show_table("a prewarmed server's tps", rows)
    server = rows[f"{SERVER_CPUS} CPUs"]
    yield Target(f"watching, {SERVER_CPUS} CPUs: tps during the whole of a "
                 "profile / without it",
                 server["watched"] / server["alone"], lowest=0.98)
