# SPDX-License-Identifier: GPL-2.0
"""The published tables, as rows of text. The first row has the titles."""

from __future__ import annotations

import statistics
from typing import Callable

from shield_ab.report import intervals

from . import store

Table = list[list[str]]

COLD = {"15.18, simple-update (AWS's script)": "pg15-simple-update-long",
        "15.18, select-only": "pg15-select-only-long",
        "17.12, select-only": "pg17-select-only-long"}
RATIO_TITLES = ["Ratio", "Of the means"]


def _rounded(value: float) -> str:
    return f"{round(value, -2) if value >= 10_000 else value:,.0f}"


def _spread(job: str, arm: str, metric: str = "tps") -> str:
    found = store.values(job, arm, metric)
    return (f"{_rounded(statistics.median(found))} "
            f"({_rounded(min(found))}-{_rounded(max(found))})")


def _ratio(job: str, top: str, bottom: str, metric: str = "tps") -> str:
    ratio = store.median(job, top, metric) / store.median(job, bottom, metric)
    return f"{ratio:.3f}" if 0.975 <= ratio < 0.99 else f"{ratio:.2f}"


def _compared(job: str, top: str, bottom: str,
              metric: str = "tps") -> list[str]:
    _, interval = intervals.ratio(store.values(job, top, metric),
                                  store.values(job, bottom, metric))
    return [_spread(job, top, metric), _spread(job, bottom, metric),
            _ratio(job, top, bottom, metric),
            "{:.2f}-{:.2f}".format(*interval) if interval else "unknown"]


def _workers_share(job: str) -> str:
    return "{:.1%}".format(statistics.median(
        run["ahead_worker_ns"] / 1e9 / run["server_cpu_s"]
        for run in store.runs(job, "shield")))


def headline() -> Table:
    return [["PostgreSQL, cold pool", "The shield", "2 MB huge pages",
             "Ratio"],
            *([load, _rounded(store.median(job, "shield")),
               _rounded(store.median(job, "huge-2m")),
               _ratio(job, "shield", "huge-2m")]
              for load, job in COLD.items())]


def cold() -> Table:
    return [["Load", "shield", "huge-2m", *RATIO_TITLES, "Workers"],
            *([load, *_compared(job, "shield", "huge-2m"), _workers_share(job)]
              for load, job in COLD.items())]


def page_tables() -> Table:
    return [["Page tables, MB", "shield", "The other", *RATIO_TITLES],
            *([title, *_compared(job, "shield", arm, "page_tables_mb")]
              for title, job, arm in (
                  ("1,024 clients, huge-2m", "pg15-select-only-long",
                   "huge-2m"),
                  ("256 clients, grace", "pg15-page-tables", "grace")))]


def hrtick() -> Table:
    return [["shield", "prefault", *RATIO_TITLES],
            _compared("stock-hrtick-shield", "shield", "prefault")]


def harm() -> Table:
    return [["Load", "The shield", "No module", *RATIO_TITLES],
            *([load, *_compared(*compared)] for load, *compared in (
                ("A warm pool", "pg15-warm", "prewarm-shield", "prewarm"),
                ("2 MB pages", "pg15-huge", "huge-shield", "huge-2m"),
                ("Connecting", "pg15-reconnecting", "shield", "lazy"),
                ("Random reads", "random-access", "shield", "lazy")))]


def demo() -> Table:
    return [["Arm", "tps", "Against lazy"],
            *([arm, _spread("demo", arm), _ratio("demo", arm, "lazy")]
              for arm in ("lazy", "none", "grace", "shield", "prefault"))]


TABLES: dict[str, Callable[[], Table]] = {
    table.__name__: table
    for table in (headline, cold, page_tables, hrtick, harm, demo)}
