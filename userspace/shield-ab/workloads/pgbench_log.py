# SPDX-License-Identifier: GPL-2.0
"""Read what pgbench prints."""

from __future__ import annotations

import re
import statistics
from pathlib import Path
from typing import Any

from ..decoding import read_text
from ..records import PgbenchLog

# A week of progress lines, at one a second, fits.
LIMIT_MB = 64
# The locale may write a decimal comma. pgbench never groups digits.
_NUMBER = r"(\d{1,15}(?:[.,]\d{1,15})?)"
_COUNT = r"(\d{1,18})\b"
# No run lasts this long, so it is a time since 1970.
_EPOCH = 1e9


def _number(text: str) -> float:
    return float(text.replace(",", "."))


def _find(pattern: str, log: str) -> list[Any]:
    """Look anywhere in a line, since journald and docker put a prefix."""
    return re.findall(pattern, log, re.A)


def _count(what: str, log: str) -> int | None:
    found = _find(f"number of {what}: {_COUNT}", log)
    return int(found[0]) if found else None


def _progress(log: str) -> list[list[float]]:
    points = [[_number(second), _number(tps)] for second, tps in
              _find(rf"progress: {_NUMBER} s, {_NUMBER} tps", log)]
    if not points or points[0][0] < _EPOCH:
        return points
    # With --progress-timestamp, the run began one interval before the first.
    gaps = [later[0] - earlier[0]
            for earlier, later in zip(points, points[1:])]
    start = points[0][0] - max(1, round(statistics.median(gaps or [1])))
    return [[round(second - start, 3), tps] for second, tps in points]


def _why_unfinished(log: str) -> str | None:
    for line in log.split("\n"):
        if "Run was aborted" in line or (
                "aborted" in line and re.search(r"client \d", line)):
            return line.strip()[:300]
    counts = _find(rf"actually processed: {_COUNT}/{_COUNT}", log)
    if counts:
        done, wanted = map(int, counts[0])
        dropped = ((_count("failed transactions", log) or 0) +
                   (_count("transactions skipped", log) or 0))
        if done + dropped < wanted:
            return f"only {done:,} of {wanted:,} transactions were done"
    return None


def _why_no_rate(rates: list[str], log: str) -> str | None:
    if len(rates) > 1:
        return "the log holds more than one run"
    if rates:
        return None if _number(rates[0]) else "no transaction finished"
    if _find(r"tps = \d{16}", log):
        return "the tps is too large to be real"
    return "pgbench printed no tps without connection time"


def parse(log: str) -> PgbenchLog:
    # Before 14 there are two lines, and "excluding" is the one without. With
    # --connect there is only the rate that includes the reconnections.
    rates = _find(rf"tps = {_NUMBER} \((?:without initial conn|excluding conn"
                  "|including reconn)", log)
    reason = _why_unfinished(log) or _why_no_rate(rates, log)
    latency = _find(rf"latency average(?: =|:) {_NUMBER} ms", log)
    return {
        "valid": reason is None, "reason": reason,
        "tps": None if reason else _number(rates[0]),
        "latency_ms": _number(latency[0]) if latency else None,
        "transactions": _count("transactions actually processed", log),
        "failed": _count("failed transactions", log),
        "progress": _progress(log),
    }


def parse_file(path: Path) -> PgbenchLog:
    return parse(read_text(path, LIMIT_MB))
