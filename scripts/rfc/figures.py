# SPDX-License-Identifier: GPL-2.0
"""The stored runs that the letters quote."""

from __future__ import annotations

from pathlib import Path

from figures import store

CLOCKSWEEP, COLLAPSE = "rfc-clocksweep", "rfc-collapse"
# Its arm rfc is a patch that only the commit of those runs has.
RIVALS = "rfc-rivals"
SELECT_ONLY = "pg15-select-only"
# Its remedies begin this long into the load.
MID_LOAD, LATE_MS = "mid-load", 150


def record(bench: Path) -> None:
    """Store what 'scripts/bench rfc' has measured."""
    store.keep([bench / CLOCKSWEEP, bench / f"{COLLAPSE}.json"])
