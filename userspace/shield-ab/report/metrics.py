# SPDX-License-Identifier: GPL-2.0
"""The figures that get a table."""

from __future__ import annotations

from typing import NamedTuple

from ..records import Report

HOLDERS = "holder_preemptions_per_10k"
FILLING = "filling_tps"


class Metric(NamedTuple):
    title: str
    more_is_better: bool
    # A count of rare events, which is skewed and is zero on a quiet server.
    of_contention: bool = False


METRICS = {
    "tps": Metric("Throughput, tps", True),
    "score": Metric("{}, of which more is better", True),
    "cost": Metric("{}, of which less is better", False),
    FILLING: Metric("Throughput while the pool fills, tps", True),
    HOLDERS: Metric("Lock holders preempted per 10,000 acquisitions", False,
                    of_contention=True),
    "backoff_sleeps": Metric("Spinlock backoff sleeps per run", False,
                             of_contention=True),
    "spin_share": Metric("Share of the backends' CPU time spent spinning",
                         False, of_contention=True),
    "latency_ms": Metric("Mean latency, ms", False),
    "latency_p99_us": Metric("Latency at the 99th percentile, us", False),
    "latency_max_ms": Metric("The longest transaction, ms", False),
    "page_tables_mb": Metric("Page tables at the end of the window, MB",
                             False),
    "start_s": Metric("The server's start, with any prewarming, s", False),
    "connection_cpu_ms": Metric(
        "CPU time for a client to connect and warm up, ms", False),
    "failed": Metric("Failed transactions per run", False),
}


def title(report: Report, name: str) -> str:
    return METRICS[name].title.format(report["value_column"] or
                                      "The load's score")
