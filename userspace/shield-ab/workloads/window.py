# SPDX-License-Identifier: GPL-2.0
"""Score a short window of a pgbench run, from its log of every transaction.

pgbench itself can only be told to run for whole seconds, and counts the time
to connect among them. There are two kinds of window.

A timed one opens with the first transaction, and has a fixed length. The
clients do not wait for each other, so it is the start of an ordinary run.

For a counted one, each client warms up with a few transactions, and then waits
for a common time. The window opens then, and lasts for a number of
transactions. So in every arm it finds the pool equally cold, but it also
sends a crowd to the lock at once.
"""

from __future__ import annotations

import collections
import contextlib
import statistics
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterable, NamedTuple

from ..arms import Invalid

LOG_PREFIX = "transactions"
POLL_SECONDS = 0.004
MICROSECONDS = 1_000_000
# The progress is over this many equal parts of the window.
PARTS = 32

# What precedes a script, so that pgbench prints a warning when it has begun.
# Its logs cannot tell us that, as it buffers them. It needs -D begun=0.
SAY_BEGUN = """\
\\if :client_id + :begun = 0
\\set begun 1
SET client_min_messages = warning;
ROLLBACK;
\\endif
"""
BEGUN = "no transaction in progress"

# What follows a built-in script. pgbench must be given -D done=0.
WAIT_FOR_THE_OTHERS = """
\\set done :done + 1
\\if :done = {warmup}
SELECT pg_sleep_until(to_timestamp({opens}));
\\endif
"""


class Transaction(NamedTuple):
    finished_us: int
    latency_us: int

    @property
    def started_us(self) -> int:
        return self.finished_us - self.latency_us


@dataclass(frozen=True)
class Window:
    start: float  # in seconds since the epoch
    end: float
    transactions: int
    latencies_us: list[int]
    progress: list[list[float]]  # pairs of seconds into it, and tps

    @property
    def tps(self) -> float:
        return self.transactions / (self.end - self.start)

    @property
    def figures(self) -> dict[str, float]:
        ranked = sorted(self.latencies_us)
        return {"tps": self.tps, "latency_ms": statistics.fmean(ranked) / 1000,
                "latency_p99_us": ranked[len(ranked) * 99 // 100],
                "latency_max_ms": ranked[-1] / 1000}


def logs(folder: Path) -> list[Path]:
    """Return the logs, of which each of pgbench's threads writes one."""
    return sorted(folder.glob(f"{LOG_PREFIX}.*"))


def wait_for(transactions: int, folder: Path, threads: int,
             running: Callable[[], bool]) -> None:
    """Return once the logs have that many lines, or pgbench has stopped."""
    while len(logs(folder)) < threads and running():
        time.sleep(POLL_SECONDS)
    with contextlib.ExitStack() as stack:
        files = [stack.enter_context(open(path, "rb", buffering=0))
                 for path in logs(folder)]
        seen = 0
        while seen < transactions and running():
            time.sleep(POLL_SECONDS)
            seen += sum(file.read().count(b"\n") for file in files)


def _by_client(lines: Iterable[str]) -> Iterable[list[Transaction]]:
    found = collections.defaultdict(list)
    for line in lines:
        client, _number, latency, _script, epoch, micros = line.split()[:6]
        if latency.isdigit():  # otherwise it says "failed" or "skipped"
            found[client].append(Transaction(
                int(epoch) * MICROSECONDS + int(micros), int(latency)))
    return found.values()


def _progress(scored: list[Transaction], start_us: int) -> list[list[float]]:
    points, done, since = [], 0, start_us
    for part in range(1, PARTS + 1):
        count = len(scored) * part // PARTS
        until = scored[count - 1].finished_us if count else since
        if until > since:
            points.append([
                (until - start_us) / MICROSECONDS,
                round((count - done) * MICROSECONDS / (until - since), 1)])
            done, since = count, until
    return points


def counted(lines: Iterable[str], opens: int, warmup: int,
            transactions: int) -> Window:
    """Time the first transactions that follow each client's warm-up."""
    later = []
    for client in _by_client(lines):
        if client[:warmup][-1].started_us > opens * MICROSECONDS:
            raise Invalid("a client was still warming up when the window "
                          "opened: lower --warmup")
        later += client[warmup:]
    if len(later) < transactions:
        raise Invalid(f"only {len(later)} of {transactions} transactions "
                      "finished")
    scored = sorted(later)[:transactions]
    return Window(opens, scored[-1].finished_us / MICROSECONDS, transactions,
                  [one.latency_us for one in scored],
                  _progress(scored, opens * MICROSECONDS))


def timed(lines: Iterable[str], seconds: float) -> Window:
    """Count what finishes in the window, and time what starts in it."""
    found = [one for client in _by_client(lines) for one in client]
    start = min((one.started_us for one in found), default=0)
    length = round(seconds * MICROSECONDS)
    parts = collections.Counter((one.finished_us - start) * PARTS // length
                                for one in found)
    counts = [parts[part] for part in range(PARTS)]
    if not any(counts):
        raise Invalid(f"no transaction finished within {seconds} s")
    return Window(
        start / MICROSECONDS, (start + length) / MICROSECONDS, sum(counts),
        [one.latency_us for one in found if one.started_us < start + length],
        [[round(seconds * nth / PARTS, 6), round(count * PARTS / seconds, 1)]
         for nth, count in enumerate(counts, 1)])
