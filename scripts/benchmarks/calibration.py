# SPDX-License-Identifier: GPL-2.0
"""How clocksweep's results move with the model, and the machine's size."""

from __future__ import annotations

from pathlib import Path
from typing import Iterator

from shield_ab.records import Report
from testbed import roots
from testbed.lockstep import MAX_CPUS, Model
from testbed.steps import step

from . import many_cpus
from .ab_runs import Job, shown_reports, simulated
from .many_cpus import REMEDIES
from .targets import Target, median, ratio, show_table

ROUNDS = 3
AWS_SPIN_SHARE = 0.556
READ_FIRST = "--spin read-first"


def _job(name: str, sweep_options: str = "", changed: Model = Model(),
         cpus: int = MAX_CPUS) -> Job:
    return many_cpus.job(name, "lazy,none,shield",
                         simulated(cpus=cpus, model=changed), sweep_options,
                         rounds=ROUNDS)


BY_LINE_NS = {**{ns: _job(f"line-{ns}", changed=Model(line_ns=ns))
                 for ns in (0, 3, 6, 8)}, Model().line_ns: REMEDIES}
OTHER_MODELS = [
    _job("twice-the-work", "--work 340000"),
    _job("read-first", READ_FIRST),
    _job("read-first-at-a-cost", READ_FIRST, Model(read_ns=Model().line_ns))]
BY_CPUS = {**{cpus: _job(f"cpus-{cpus}", cpus=cpus)
              for cpus in (16, 32)}, MAX_CPUS: REMEDIES}


def _summary(report: Report) -> dict[str, float]:
    return {"lazy tps": median(report, "lazy"),
            "spin %": 100 * median(report, "lazy", "spin_share"),
            "none / lazy": ratio(report, "none", "lazy"),
            "shield / lazy": ratio(report, "shield", "lazy")}


def model(output: Path) -> Iterator[Target]:
    """how the result moves with the line cost, the work and the waiter"""
    found = shown_reports([*BY_LINE_NS.values(), *OTHER_MODELS], output)
    show_table("the model's parameters",
               {name: _summary(report) for name, report in found.items()})

    def distance_from_aws(line_ns: int) -> float:
        report = found[BY_LINE_NS[line_ns].name]
        return abs(median(report, "lazy", "spin_share") - AWS_SPIN_SHARE)

    yield Target("model: the line cost nearest to AWS's spin share",
                 min(BY_LINE_NS, key=distance_from_aws),
                 Model().line_ns, Model().line_ns, known_miss=(8, 8))


def scaling(output: Path) -> Iterator[Target]:
    """how it moves with the number of CPUs; writes scaling.svg"""
    found = shown_reports(list(BY_CPUS.values()), output)
    show_table("the number of CPUs", {
        str(cpus): _summary(found[one.name]) for cpus, one in BY_CPUS.items()})
    step("drawing scaling.svg", roots.in_toolbox(
        ["env", "PYTHONPATH=scripts", "python3", "-m",
         "benchmarks.scaling_plot", output / "scaling.svg",
         *(output / one.name for one in BY_CPUS.values())], [output]))
    return iter(())
