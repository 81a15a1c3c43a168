# SPDX-License-Identifier: GPL-2.0
"""Stored runs as text, for a table or a sentence."""

from __future__ import annotations

import statistics
from typing import Sequence

from shield_ab.report import intervals

from . import store


def rounded(value: float) -> str:
    return f"{round(value, -2) if value >= 10_000 else value:,.0f}"


def spread(found: Sequence[float]) -> str:
    """The mean, with the lowest and the highest."""
    if len(found) == 1:
        return rounded(found[0])
    return (f"{rounded(statistics.fmean(found))} "
            f"({rounded(min(found))}-{rounded(max(found))})")


def factor(job: str, top: str, bottom: str, metric: str = "tps") -> str:
    """The ratio of the means, with its 95% interval if it has one."""
    ratio, interval = intervals.ratio(store.values(job, top, metric),
                                      store.values(job, bottom, metric))
    if not interval:
        return f"{ratio:.2f} (one round)"
    return f"{ratio:.2f} ({interval[0]:.2f}-{interval[1]:.2f})"
