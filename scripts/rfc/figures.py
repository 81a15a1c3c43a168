# SPDX-License-Identifier: GPL-2.0
"""The measurements that 'scripts/bench rfc' makes for the letter."""

from __future__ import annotations

from pathlib import Path

from figures import aws, store

CLOCKSWEEP, HRTICK, POSTGRESQL = "rfc-clocksweep", "rfc-hrtick", aws.JOB
COLLAPSE = "rfc-collapse"
COSTS = {form: f"rfc-cost-{form}" for form in ("unpatched", "patched")}


def record(bench: Path) -> None:
    store.keep([*(bench / job for job in (CLOCKSWEEP, HRTICK, POSTGRESQL)),
                *(bench / f"{name}.json"
                  for name in (COLLAPSE, *COSTS.values()))])
