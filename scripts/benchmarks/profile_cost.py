# SPDX-License-Identifier: GPL-2.0
"""What shieldctl profile costs a busy server."""

from __future__ import annotations

from pathlib import Path
from typing import Iterator

from shield_ab import results
from testbed.guest import LOAD

from .ab_runs import json_lines, simulated
from .real_server import CURRENT
from .targets import Target, show_table


def watching(output: Path) -> Iterator[Target]:
    """the cost of shieldctl profile to PostgreSQL, on two simulated CPUs"""
    found, = json_lines(simulated(cpus=2), [
        LOAD, CURRENT.copy_data_in(),
        "python3 -m benchmarks.in_guest.watched_server"])
    results.save(output / "watching.json", found)
    show_table("a prewarmed server's tps", {"": found})
    yield Target("watching: tps, during the whole of a profile / without it",
                 found["watched"] / found["alone"], lowest=0.98)
