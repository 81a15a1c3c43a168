# SPDX-License-Identifier: GPL-2.0
"""Plot throughput against the number of CPUs. This needs matplotlib.

    python3 -m benchmarks.scaling_plot PLOT.svg RESULTS...
"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Mapping

from shield_ab.records import Report
from shield_ab.report import analysis, plots

from .targets import median

LINES = {"shield": ("The shield", "#1b7f5c"),
         "none": ("PREEMPT_NONE", "#30343b"),
         "lazy": ("Linux 7.0 as it ships", "#c2452d")}


def draw(by_cpus: Mapping[int, Report]) -> bytes:
    axes = plots.new_axes(4)
    for arm, (label, colour) in LINES.items():
        medians = [median(report, arm) / 1000 for report in by_cpus.values()]
        axes.plot(list(by_cpus), medians, color=colour, label=label)
        for cpus, report in by_cpus.items():
            runs = [tps / 1000
                    for tps in report["metrics"]["tps"][arm]["values"]]
            axes.plot([cpus] * len(runs), runs, ".", color=colour)
    axes.set(xticks=list(by_cpus), xlabel="simulated CPUs", xlim=0, ylim=0,
             ylabel="thousands of transactions per simulated second",
             title="clocksweep on Linux 7.0, arm64, simulated "
                   "(lines: medians, dots: runs)")
    axes.legend(frameon=False)
    return plots.to_svg(axes)


def main(plot: str, *folders: str) -> None:
    reports = [analysis.analyse(Path(folder)) for folder in folders]
    by_cpus = {report["runs"][0]["environment"]["cpus"] or 0: report
               for report in reports}
    Path(plot).write_bytes(draw(by_cpus))


if __name__ == "__main__":
    main(*sys.argv[1:])
