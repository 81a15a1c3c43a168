# SPDX-License-Identifier: GPL-2.0
"""The figures of the RFC's cover letter."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Iterator

from rfc import collapse
from shield_ab.cli import Failure
from testbed import guest

from . import many_cpus
from .ab_runs import measured_once, shown_reports, simulated
from .targets import Target, ratio_target

CLOCKSWEEP = many_cpus.job("rfc-clocksweep", "lazy,none,ipi")

TRACE_COLLAPSE = """
echo NO_LAZY_IPI >/sys/kernel/debug/sched/features
cd /sys/kernel/tracing
echo mono >trace_clock
echo 2048 >buffer_size_kb
echo sched_switch sched_wakeup irq_handler_entry >set_event
clocksweep {workload} --duration {seconds} --log /tmp/holds.txt >/dev/null
echo 0 >tracing_on
cat trace >/tmp/trace.txt
cp /tmp/holds.txt /tmp/trace.txt "$1"
"""


def _trace_collapse(output: Path) -> None:
    folder = output / "collapse"
    script = TRACE_COLLAPSE.format(workload=many_cpus.WORKLOAD,
                                   seconds=many_cpus.SECONDS)
    traced = replace(simulated(), shares=[folder], timeout=0)

    def measure() -> object:
        folder.mkdir(parents=True, exist_ok=True)
        if guest.run(traced, ["sh", "-ec", script, "sh", str(folder)]):
            raise Failure("tracing the collapse failed")
        return collapse.analyse(folder)

    measured_once(output / "rfc-collapse.json", traced.kernel.release(),
                  script, measure)


def rfc(output: Path) -> Iterator[Target]:
    """the in-tree patch and the trace of a collapse, for the cover letter"""
    report = shown_reports([CLOCKSWEEP], output)[CLOCKSWEEP.name]
    yield ratio_target(CLOCKSWEEP.name, report, "ipi", "lazy", lowest=1.5)
    _trace_collapse(output)
