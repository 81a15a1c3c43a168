# SPDX-License-Identifier: GPL-2.0
"""The two phases of the runs that go on after the pool is full."""

from __future__ import annotations

import statistics
from typing import Any

from . import store

JOB = "through-the-fill"


def _steady(run: dict[str, Any]) -> float:
    """Return the tps of the last quarter of the transactions."""
    last = run["progress"][-len(run["progress"]) // 4:]
    return float(statistics.harmonic_mean([tps for _, tps in last]))


def afterwards(arm: str) -> list[float]:
    return [_steady(run) for run in store.runs(JOB, arm)]
