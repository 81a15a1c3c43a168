# SPDX-License-Identifier: GPL-2.0
"""Every remedy on PostgreSQL, in the first moments of an ordinary run."""

from __future__ import annotations

from pathlib import Path
from typing import Iterator

from .ab_runs import shown_reports
from .real_server import AS_AWS, CURRENT, SWAPPING, job
from .targets import Target, guard, ratio_target

ARMS = "lazy,none,shield,thp,huge-2m,prewarm"

# The two letters take their figures from the arms ipi and collapse.
AWS_SCRIPT = job("aws-script", AS_AWS, "simple-update", f"{ARMS},ipi",
                 rounds=2)
OLD_LOCK = job("pg15-select-only", SWAPPING, "select-only", f"{ARMS},collapse")
NEW_LOCK = job("pg17-select-only", CURRENT, "select-only", ARMS)


def headline(output: Path) -> Iterator[Target]:
    """every remedy with AWS's script, and on select-only"""
    found = shown_reports([AWS_SCRIPT, OLD_LOCK, NEW_LOCK], output)
    for name, report in found.items():
        yield ratio_target(name, report, "shield", "none", lowest=1)
        yield guard(ratio_target(name, report, "shield", "huge-2m",
                                 lowest=0.7))
