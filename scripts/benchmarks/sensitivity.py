# SPDX-License-Identifier: GPL-2.0
"""How clocksweep's results move with the model, and the machine's size."""

from __future__ import annotations

from pathlib import Path
from typing import Iterator

from shield_ab.records import Report
from testbed.lockstep import MAX_CPUS, Model

from . import many_cpus
from .ab_runs import Job, shown_reports, simulated
from .many_cpus import REMEDIES
from .targets import Target, mean, ratio, show_table


def _job(name: str, sweep_options: str = "", changed: Model = Model(),
         cpus: int = MAX_CPUS) -> Job:
    return many_cpus.job(name, "lazy,none,shield",
                         simulated(cpus=cpus, model=changed), sweep_options)


JOBS = [
    REMEDIES,
    *(_job(f"line-{ns}", changed=Model(line_ns=ns)) for ns in (0, 10)),
    _job("kernel-atomics", changed=Model(kernel_line_ns=Model().line_ns)),
    _job("read-first", "--spin read-first"),
    _job("cpus-32", cpus=32)]


def _summary(report: Report) -> dict[str, float]:
    return {"lazy tps": mean(report, "lazy"),
            "spin %": 100 * mean(report, "lazy", "spin_share"),
            "none / lazy": ratio(report, "none", "lazy"),
            "shield / lazy": ratio(report, "shield", "lazy")}


def model(output: Path) -> Iterator[Target]:
    """how the result moves with the line cost, the waiter and the CPUs"""
    found = shown_reports(JOBS, output)
    show_table("the model's parameters",
               {name: _summary(report) for name, report in found.items()})
    return iter(())
