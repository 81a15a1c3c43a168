# SPDX-License-Identifier: GPL-2.0
"""The throughput in a part of a window that has a fixed length."""

from __future__ import annotations

import math
import statistics

from . import store


def between(job: str, arm: str, start_ms: float,
            end_ms: float = math.inf) -> float:
    return statistics.fmean(
        tps for run in store.runs(job, arm) for second, tps in run["progress"]
        if start_ms < round(1000 * second, 3) <= end_ms)


def last_quarter(job: str, arm: str) -> float:
    end_ms = 1000 * store.runs(job, arm)[0]["progress"][-1][0]
    return between(job, arm, 0.75 * end_ms)
