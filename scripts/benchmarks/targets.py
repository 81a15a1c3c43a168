# SPDX-License-Identifier: GPL-2.0
"""What a part of the benchmarks gives: tables to read, and targets."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Mapping

from shield_ab.records import Report
from shield_ab.report import text_output
from shield_ab.report.metrics import HOLDERS


@dataclass(frozen=True)
class Target:
    what: str
    value: float
    lowest: float = -math.inf
    highest: float = math.inf
    # The values that miss it for a reason which the manual gives.
    known_miss: tuple[float, float] | None = None

    @property
    def met(self) -> bool:
        return self.lowest <= self.value <= self.highest

    @property
    def fails(self) -> bool:
        known = self.known_miss
        return not (self.met or known and known[0] <= self.value <= known[1])

    @property
    def outcome(self) -> str:
        return ("met" if self.met else
                "MISSED" if self.fails else "missed, as known")


def median(report: Report, arm: str, metric: str = "tps") -> float:
    return float(report["metrics"][metric][arm]["median"])


def ratio(report: Report, top: str, bottom: str, metric: str = "tps") -> float:
    """Return the ratio of two arms' medians."""
    below = median(report, bottom, metric)
    return median(report, top, metric) / below if below else math.inf


def ratio_target(name: str, report: Report, top: str, bottom: str, *,
                 lowest: float = -math.inf, highest: float = math.inf,
                 metric: str = "tps") -> Target:
    what = "preemptions" if metric == HOLDERS else metric
    return Target(f"{name}: {what}, {top} / {bottom}",
                  ratio(report, top, bottom, metric), lowest, highest)


def show(title: str, text: str) -> None:
    print(f"\n== {title} ==\n\n{text}", flush=True)


def show_table(title: str, rows: Mapping[str, Mapping[str, float]]) -> None:
    heads = list(dict.fromkeys(key for row in rows.values() for key in row))
    lines = [[name, *(text_output.number(row.get(key, 0)) for key in heads)]
             for name, row in rows.items()]
    show(title, text_output.columns([["", *heads], *lines],
                                    last_is_text=False))
