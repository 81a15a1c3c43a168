# SPDX-License-Identifier: GPL-2.0
"""Score a window of a pgbench run, from its log of every transaction.

pgbench itself can only be told to run for whole seconds, and its tps includes
a start in which some threads are still preparing statements, one client at a
time, while others have the server to themselves. So a window opens when the
last thread has finished some transactions for warming up, and closes when the
last has finished some more. That can take far less than a second.
"""

from __future__ import annotations

import statistics
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterable, NamedTuple

from ..arms import Invalid

LOG_PREFIX = "transactions"
POLL_SECONDS = 0.004
MICROSECONDS = 1_000_000


class Transaction(NamedTuple):
    finished_us: int
    latency_us: int


@dataclass(frozen=True)
class Window:
    start: float  # in seconds since the epoch
    end: float
    transactions: int
    latency_ms: float

    @property
    def tps(self) -> float:
        return self.transactions / (self.end - self.start)


def logs(folder: Path) -> list[Path]:
    """Return the logs, of which each of pgbench's threads writes one."""
    return sorted(folder.glob(f"{LOG_PREFIX}.*"))


def wait_for(each: int, folder: Path, threads: int,
             running: Callable[[], bool]) -> None:
    """Return once each log has that many lines, or pgbench has stopped."""
    while len(logs(folder)) < threads and running():
        time.sleep(POLL_SECONDS)
    for path in logs(folder):
        with open(path, "rb", buffering=0) as log:
            seen = log.read().count(b"\n")
            while seen < each and running():
                time.sleep(POLL_SECONDS)
                seen += log.read().count(b"\n")


def _transactions(log: str) -> list[Transaction]:
    found = []
    for line in log.splitlines():
        _client, _number, latency, _script, epoch, micros = line.split()[:6]
        if latency.isdigit():  # otherwise it says "failed" or "skipped"
            found.append(Transaction(int(epoch) * MICROSECONDS + int(micros),
                                     int(latency)))
    return found


def score(texts: Iterable[str], warmup: int, more: int) -> Window:
    """Score the threads' logs. Both counts are of transactions per thread."""
    threads = [_transactions(text) for text in texts]
    fewest = min(map(len, threads), default=0)
    if fewest < warmup + more:
        raise Invalid(f"a thread finished only {fewest} of {warmup + more} "
                      "transactions")
    start = max(thread[warmup - 1].finished_us for thread in threads)
    end = max(thread[warmup + more - 1].finished_us for thread in threads)
    if start == end:
        raise Invalid("the window was too short to time: raise --transactions")
    latencies = [one.latency_us for thread in threads for one in thread
                 if start < one.finished_us <= end]
    return Window(start / MICROSECONDS, end / MICROSECONDS, len(latencies),
                  statistics.fmean(latencies) / 1000)
