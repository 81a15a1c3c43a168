# SPDX-License-Identifier: GPL-2.0
"""Run shield-ab under perf, and add to each run its window's share of s_lock.

shield-ab's own --perf gives one profile of an arm, and we want one a round.
"""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path

from shield_ab import results
from shield_ab.workloads import perf

SAMPLES = Path("/tmp/perf.data")


def main(command: list[str]) -> None:
    """The command's last word is its results folder."""
    subprocess.run([*perf.profiler(SAMPLES, short=True), *command], check=True)
    for path in Path(command[-1]).glob("runs/*/run.json"):
        run = results.load(path)
        if "s_lock_share" not in run["metrics"]:
            profile = perf.profile(SAMPLES, run["window"])
            run["metrics"].update(s_lock_share=profile["s_lock_share"],
                                  samples=profile["samples"])
            results.save(path, run)


if __name__ == "__main__":
    main(sys.argv[1:])
