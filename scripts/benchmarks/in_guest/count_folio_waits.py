# SPDX-License-Identifier: GPL-2.0
"""Count how often clocksweep waits for a locked page, and print that as JSON.

The arguments are clocksweep's.
"""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path

from shield_ab import journal
from shield_ab.machine import SHIELD
from shield_ab.module_settings import SETTINGS

TRACING = Path("/sys/kernel/tracing")


def _waits_so_far() -> int:
    return int((TRACING / "kprobe_profile").read_text().split()[1])


def _run(ahead_kb: int, cgroup: Path) -> dict[str, float]:
    journal.put(SHIELD / "ahead_kb", str(ahead_kb))
    before = _waits_so_far()
    result = json.loads(subprocess.check_output(
        ["clocksweep", *sys.argv[1:], "--json", "--cgroup", cgroup]))
    return {"waits": _waits_so_far() - before,
            "acquisitions": result["acquisitions"]}


def main() -> None:
    # This is the slow path of folio_lock(), which only a waiter takes.
    (TRACING / "kprobe_events").write_text("p:folio_wait __folio_lock\n")
    (TRACING / "events/kprobes/folio_wait/enable").write_text("1")
    with journal.exclusive():
        cgroup = journal.make_cgroup("sweep")
        journal.put(SHIELD / "cgroups", "/sweep", undo="-/sweep")
        print(json.dumps({
            "grace": _run(0, cgroup),
            "shield": _run(SETTINGS["ahead_kb"].default, cgroup)}))


if __name__ == "__main__":
    main()
