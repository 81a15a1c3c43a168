# SPDX-License-Identifier: GPL-2.0
"""Pass on shield-ab's progress, with its ETA by the clock of whoever waits.

A simulated guest's own clock runs hundreds of times slower.
"""

from __future__ import annotations

import io
import re
import sys
import time
from typing import Any

from shield_ab.run.runner import clock


class InHostTime(io.BytesIO):
    """A guest's stderr."""

    def __init__(self, job: str) -> None:
        super().__init__()
        self._job, self._unfinished = job, b""
        self._start, self._runs = 0.0, 0

    def _progress(self, found: re.Match[str]) -> str:
        left = int(found[2])
        text = f"{self._job}: {found[1]}: {left} to go"
        if not self._runs:
            self._start, self._runs = time.monotonic(), left
        if left == self._runs:
            return text
        each = (time.monotonic() - self._start) / (self._runs - left)
        return f"{text}, ETA {clock(each * left)}"

    def write(self, data: Any) -> int:
        *lines, self._unfinished = (self._unfinished + data).split(b"\n")
        for line in lines:
            print(re.sub(r"^shield-ab: (.*): (\d+) to go, ETA .*",
                         self._progress, line.decode(errors="replace")),
                  file=sys.stderr, flush=True)
        return len(data)
