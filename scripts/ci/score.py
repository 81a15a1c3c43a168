# SPDX-License-Identifier: GPL-2.0
"""Run tests, show their output, and count them."""

from __future__ import annotations

import io
import re
import subprocess
import sys
from dataclasses import dataclass, field
from typing import Any, Sequence

from testbed import guest, roots

_COUNTS = re.compile(r"^(\d+) passed, (\d+) failed, (\d+) skipped$", re.M)


@dataclass
class Score:
    passed: int = 0
    failed: int = 0
    skips: list[str] = field(default_factory=list)
    output: str = ""
    seconds: float = 0

    def __str__(self) -> str:
        return (f"{self.passed} passed, {self.failed} failed, "
                f"{len(self.skips)} skipped")


def of_check(held: bool, what: str) -> Score:
    print(f"{'ok' if held else 'not ok'} - {what}", flush=True)
    return Score(passed=int(held), failed=int(not held))


def total(scores: Sequence[Score]) -> Score:
    return Score(sum(score.passed for score in scores),
                 sum(score.failed for score in scores),
                 [skip for score in scores for skip in score.skips])


def _read(output: str, status: int) -> Score:
    """A bad status, or no test at all, is a failure whatever was printed."""
    counts = _COUNTS.findall(output)
    passed, failed = (sum(int(line[i]) for line in counts) for i in (0, 1))
    return Score(passed, max(failed, bool(status or not passed)),
                 re.findall(r"^skipped: (.*)", output, re.M), output)


class _Tee(io.BytesIO):
    def write(self, data: Any) -> int:
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
        return super().write(data)


def in_guest(machine: guest.Guest, script: str, quiet: bool = False) -> Score:
    output = io.BytesIO() if quiet else _Tee()
    status = guest.run(machine, ["sh", "-ec", script], output)
    return _read(output.getvalue().decode(errors="replace"), status)


def in_toolbox(argv: Sequence[str]) -> Score:
    done = subprocess.run(roots.in_toolbox(argv), stdout=subprocess.PIPE,
                          text=True, check=False)
    print(done.stdout, end="", flush=True)
    return _read(done.stdout, done.returncode)
