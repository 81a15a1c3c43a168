# SPDX-License-Identifier: GPL-2.0
"""What a part of the benchmarks gives: tables to read, and targets."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Mapping

from shield_ab.records import Report
from shield_ab.report import text_output


@dataclass(frozen=True)
class Target:
    what: str
    value: float
    lowest: float = -math.inf
    highest: float = math.inf

    @property
    def met(self) -> bool:
        return self.lowest <= self.value <= self.highest


def guard(target: Target) -> Target:
    """Mark limits that only hold today's figure. The manual has the aim."""
    return replace(target, what=f"{target.what} (a guard)")


def mean(report: Report, arm: str, metric: str = "tps") -> float:
    return float(report["metrics"][metric][arm]["mean"])


def ratio(report: Report, top: str, bottom: str, metric: str = "tps") -> float:
    """Return the ratio of two arms' means."""
    below = mean(report, bottom, metric)
    return mean(report, top, metric) / below if below else math.inf


def ratio_target(name: str, report: Report, top: str, bottom: str, *,
                 lowest: float = -math.inf, highest: float = math.inf,
                 metric: str = "tps") -> Target:
    return Target(f"{name}: {metric}, {top} / {bottom}",
                  ratio(report, top, bottom, metric), lowest, highest)


def show(title: str, text: str) -> None:
    print(f"\n== {title} ==\n\n{text}", flush=True)


def show_table(title: str, rows: Mapping[str, Mapping[str, float]]) -> None:
    heads = list(dict.fromkeys(key for row in rows.values() for key in row))
    lines = [[name, *(text_output.number(row.get(key, 0)) for key in heads)]
             for name, row in rows.items()]
    show(title, text_output.columns([["", *heads], *lines],
                                    last_is_text=False))
