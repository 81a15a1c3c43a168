# SPDX-License-Identifier: GPL-2.0
"""The phase in which a cold pool fills, where the regression is."""

from __future__ import annotations

import math
from typing import Sequence

from ..arms import POSTGRESQL
from ..plan import Plan

PAGES_PER_MB = 128
# Of pgbench_accounts and its index, for each unit of scale.
TABLE_PAGES, INDEX_PAGES = 1640, 275
# A pool that holds all the data never quite fills.
NEARLY_ALL = 0.95


def transactions(plan: Plan) -> float | None:
    """Estimate how many scored ones fill the pool, if we know the script.

    Each touches one random page of the table, and one of the index.
    """
    if plan.workload != POSTGRESQL or plan.own_script or not (
            plan.scale and plan.fillfactor):
        return None
    sizes = (plan.scale * TABLE_PAGES * 100 / plan.fillfactor,
             plan.scale * INDEX_PAGES)
    full = min(plan.shared_buffers_mb * PAGES_PER_MB, NEARLY_ALL * sum(sizes))

    low, high = 0.0, 10 * sum(sizes)
    for _ in range(50):
        middle = (low + high) / 2
        touched = sum(size * -math.expm1(-middle / size) for size in sizes)
        low, high = (middle, high) if touched < full else (low, middle)
    unscored = plan.warmup * plan.clients if plan.transactions else 0
    return max(0, high - unscored)


def rate(progress: Sequence[Sequence[float]], wanted: float) -> float | None:
    """Return the tps of a run's first transactions, if it did that many."""
    done = before = 0.0
    for second, tps in progress:
        if tps and done + tps * (second - before) >= wanted:
            return wanted / (before + (wanted - done) / tps)
        done += tps * (second - before)
        before = second
    return None
