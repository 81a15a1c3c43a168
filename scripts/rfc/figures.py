# SPDX-License-Identifier: GPL-2.0
"""The stored runs that the letter quotes."""

from __future__ import annotations

from pathlib import Path

from figures import store

CLOCKSWEEP, COLLAPSE = "rfc-clocksweep", "rfc-collapse"
# Its arm rfc is a patch that only the commit of those runs has.
RIVALS = "rfc-rivals"


def record(bench: Path) -> None:
    """Store what 'scripts/bench rfc' has measured."""
    store.keep([bench / CLOCKSWEEP, bench / f"{COLLAPSE}.json"])
