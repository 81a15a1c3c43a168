# SPDX-License-Identifier: GPL-2.0
"""Score a window of a pgbench run, from its log of every transaction.

pgbench itself can only be told to run for whole seconds, and its tps includes
each connection's slow first transactions. A window is a number of
transactions, after a number for warming up. It can take far less than a
second, and in every arm it finds the pool equally cold.
"""

from __future__ import annotations

import contextlib
import statistics
import time
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Callable, Iterable

from ..arms import Invalid

LOG_PREFIX = "transactions"
POLL_SECONDS = 0.004
MICROSECONDS = 1_000_000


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


def wait_for(transactions: int, folder: Path, threads: int,
             running: Callable[[], bool]) -> None:
    """Return once the logs have that many lines, or pgbench has stopped."""
    while len(logs(folder)) < threads and running():
        time.sleep(POLL_SECONDS)
    with contextlib.ExitStack() as stack:
        files: list[BinaryIO] = [stack.enter_context(open(path, "rb", 0))
                                 for path in logs(folder)]
        seen = 0
        while seen < transactions and running():
            time.sleep(POLL_SECONDS)
            seen += sum(file.read().count(b"\n") for file in files)


def score(lines: Iterable[str], warmup: int, transactions: int) -> Window:
    """Time the transactions that finished after the first warmup ones."""
    finished = []
    for line in lines:
        _client, _number, latency, _script, epoch, micros = line.split()[:6]
        if latency.isdigit():  # otherwise it says "failed" or "skipped"
            finished.append((int(epoch) * MICROSECONDS + int(micros),
                             int(latency)))
    finished.sort()
    if len(finished) < warmup + transactions:
        raise Invalid(f"only {len(finished)} of {warmup + transactions} "
                      "transactions finished")
    scored = finished[warmup:warmup + transactions]
    start, end = finished[warmup - 1][0], scored[-1][0]
    if start == end:
        raise Invalid("the window was too short to time: raise --transactions")
    return Window(start / MICROSECONDS, end / MICROSECONDS, transactions,
                  statistics.fmean(latency for _, latency in scored) / 1000)
