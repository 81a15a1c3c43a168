# SPDX-License-Identifier: GPL-2.0
"""Read what pgbench prints."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from ..decoding import decode
from ..records import PgbenchLog

# The locale may write a decimal comma. pgbench never groups digits.
_NUMBER = r"(\d+(?:[.,]\d+)?)"


def _number(text: str) -> float:
    return float(text.replace(",", "."))


def parse(log: str) -> PgbenchLog:
    def find(pattern: str) -> list[Any]:
        return re.findall(rf"^\s*{pattern}", log, re.M)

    # Before 14 there are two lines, and "excluding" is the one without.
    rates = find(rf"tps = {_NUMBER} \((?:without initial|excluding) conn")
    error = re.search(r"^.*(?:Run was aborted|client \d+ .*aborted).*$", log,
                      re.M)
    reason = None
    if error:
        reason = error[0].strip()
    elif len(rates) != 1:
        reason = ("the log holds more than one run" if rates else
                  "pgbench printed no tps without connection time")
    elif not _number(rates[0]):
        reason = "no transaction finished"

    latency = find(rf"latency average = {_NUMBER} ms")
    done = find(r"number of transactions actually processed: (\d+)")
    return {
        "valid": reason is None, "reason": reason,
        "tps": None if reason else _number(rates[0]),
        "latency_ms": _number(latency[0]) if latency else None,
        "transactions": int(done[0]) if done else None,
        "progress": [[_number(second), _number(tps)] for second, tps in
                     find(rf"progress: {_NUMBER} s, {_NUMBER} tps")],
    }


def parse_file(path: Path) -> PgbenchLog:
    return parse(decode(path.read_bytes()))
