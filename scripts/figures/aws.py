# SPDX-License-Identifier: GPL-2.0
"""What AWS reported, and what our runs predict beside that.

A run has two phases: the pool fills at one rate, and then a steady rate holds.
The report gives two means and no rates. If lazy and none have the same steady
rate, our ratio of the two in a cold pool is enough to settle all three rates.
"""

from __future__ import annotations

import itertools
import statistics
from typing import NamedTuple

from shield_ab.plan import Plan
from shield_ab.report import filling
from shield_ab.report.metrics import FILLING

from . import fill, store

JOB = "aws-script"
# The means of the report's three runs.
TPS = {"lazy": 50_752, "none": 98_566}
SECONDS = Plan().duration
TO_FILL = filling.transactions(Plan(shared_buffers_mb=96 * 1024)) or 0


class Rates(NamedTuple):
    filling: float
    steady: float

    @property
    def seconds_to_fill(self) -> float:
        return TO_FILL / self.filling

    @property
    def mean(self) -> float:
        """Return the tps over a run as long as the report's."""
        after = self.steady * (SECONDS - self.seconds_to_fill)
        return (TO_FILL + after) / SECONDS


def reported(none_over_lazy: float) -> dict[str, Rates]:
    """Return the rates that have this ratio and give the report's means."""
    after = {arm: tps * SECONDS - TO_FILL for arm, tps in TPS.items()}
    steady = ((none_over_lazy * after["none"] - after["lazy"]) /
              (SECONDS * (none_over_lazy - 1)))
    return {arm: Rates(TO_FILL / (SECONDS - done / steady), steady)
            for arm, done in after.items()}


def _cold_ratios(top: str, bottom: str) -> list[float]:
    """Return the ratio for each pair of our runs, within each of two loads."""
    return [above / below
            for job, metric in ((JOB, "tps"), (fill.JOB, FILLING))
            for above in store.values(job, top, metric)
            for below in store.values(job, bottom, metric)]


def predicted(arm: str) -> list[Rates]:
    """Return what follows from each of those ratios."""
    real = [reported(ratio) for ratio in _cold_ratios("none", "lazy")]
    if arm in TPS:
        return [rates[arm] for rates in real]
    # With AWS's script, whatever the arm gains afterwards may be lost again.
    later_gains = [1, *(tps / statistics.fmean(fill.afterwards("none"))
                        for tps in fill.afterwards(arm))]
    return [Rates(min(none.filling * gain, none.steady * later),
                  none.steady * later)
            for none, gain, later in itertools.product(
                (rates["none"] for rates in real), _cold_ratios(arm, "none"),
                later_gains)]
