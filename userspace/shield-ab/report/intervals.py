# SPDX-License-Identifier: GPL-2.0
"""The statistics of a report. All intervals are two-sided, at 95%."""

from __future__ import annotations

import functools
import math
import statistics
from typing import Sequence

from ..records import Interval


@functools.lru_cache(maxsize=None)
def t_quantile(df: float) -> float:
    """Return the 97.5% point of Student's t, so that scipy is not needed."""
    # With t = sqrt(df) tan(x), the density is proportional to cos(x)^(df-1).
    scale = math.exp(math.lgamma((df + 1) / 2) - math.lgamma(df / 2)
                     ) / math.sqrt(math.pi)

    def density(x: float) -> float:
        return scale * math.pow(math.cos(x), df - 1)

    def mass(upto: float, steps: int = 64) -> float:
        width = upto / steps
        return width / 6 * sum(
            density(i * width) + 4 * density((i + 0.5) * width) +
            density((i + 1) * width) for i in range(steps))

    angle = 0.0
    for _ in range(12):  # Newton's method, from below on a concave curve
        angle += (0.475 - mass(angle)) / density(angle)
    return math.sqrt(df) * math.tan(angle)


def _margin(terms: Sequence[tuple[float, Sequence[float]]]) -> float | None:
    """Half the width of Welch's interval for a weighted sum of means."""
    if any(len(values) < 2 for _, values in terms):
        return None
    parts = [(weight**2 * statistics.variance(values) / len(values),
              len(values) - 1) for weight, values in terms]
    total = sum(part for part, _ in parts)
    if not total:
        return 0.0
    df = 1 / sum((part / total)**2 / n for part, n in parts)
    return t_quantile(round(df, 2)) * math.sqrt(total)


def mean(values: Sequence[float]) -> tuple[float, Interval]:
    centre, margin = statistics.fmean(values), _margin([(1, values)])
    return centre, (None if margin is None else
                    (max(0.0, centre - margin), centre + margin))


def ratio(values: Sequence[float],
          baseline: Sequence[float]) -> tuple[float | None, Interval]:
    """Return the ratio of the means, with an interval made on its log."""
    top, bottom = statistics.fmean(values), statistics.fmean(baseline)
    if not top or not bottom:
        return (0.0 if bottom else None), None
    margin = _margin([(1 / top, values), (1 / bottom, baseline)])
    return top / bottom, (None if margin is None else (
        top / bottom / math.exp(margin), top / bottom * math.exp(margin)))


def recovered(values: Sequence[float], baseline: Sequence[float],
              reference: Sequence[float]) -> tuple[float, Interval]:
    """Return the share of the way from the baseline to the reference."""
    start = statistics.fmean(baseline)
    gap = statistics.fmean(reference) - start
    share = (statistics.fmean(values) - start) / gap
    margin = _margin([(1 / gap, values), ((share - 1) / gap, baseline),
                      (share / gap, reference)])
    return share, None if margin is None else (share - margin, share + margin)
