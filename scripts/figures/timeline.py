# SPDX-License-Identifier: GPL-2.0
"""Draw throughput over time, from the stored runs. This needs matplotlib."""

from __future__ import annotations

from shield_ab.report import plots
from testbed import cache

from . import fill, store

PATH = cache.PROJECT / "Documentation/timeline.svg"
LINES = {"huge-2m": ("2 MB huge pages", "#3b6fb6"),
         "shield": ("The shield", "#1b7f5c"),
         "none": ("PREEMPT_NONE", "#30343b"),
         "lazy": ("Lazy, as Linux 7.0 ships", "#c2452d")}


def draw() -> bytes:
    axes = plots.new_axes(4)
    for arm, (label, colour) in LINES.items():
        for nth, run in enumerate(store.runs(fill.JOB, arm)):
            seconds, tps = zip(*run["progress"])
            axes.stairs([rate / 1000 for rate in tps],
                        [1000 * second for second in (0, *seconds)],
                        baseline=None, color=colour, linewidth=1,
                        label=None if nth else label)
    axes.set(xlabel="simulated ms since the load began (lazy and none "
                    "jump when the pool is full)", xlim=0, ylim=0,
             ylabel="thousands of transactions per second",
             title="PostgreSQL 15.18, select-only, on 96 simulated CPUs: "
                   "each line is one run of the same work")
    axes.legend(frameon=False, loc="upper right", ncols=2)
    return plots.to_svg(axes)


if __name__ == "__main__":
    PATH.write_bytes(draw())
