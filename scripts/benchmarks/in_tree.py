# SPDX-License-Identifier: GPL-2.0
"""The figures of the RFC's cover letter."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Iterator

from rfc import collapse
from shield_ab.cli import Failure
from testbed import guest
from testbed.guest import Guest
from testbed.kernels import KERNELS

from . import many_cpus, real_server
from .ab_runs import measured_once, shown_reports, simulated, stored_figures
from .headline import AWS_SCRIPT
from .targets import Target, guard, ratio_target, show_table

PATCHED = simulated("rfc-arm64")
RIVALS = real_server.timed_job("rfc-rivals", real_server.AS_AWS,
                               "simple-update", "ipi,rfc", rounds=6,
                               guest=PATCHED)
CLOCKSWEEP = many_cpus.job("rfc-clocksweep", "lazy,none,ipi,rfc", PATCHED)
HRTICK = many_cpus.job("rfc-hrtick", "lazy,none,rfc", PATCHED,
                       ab_options=["--hrtick", "on"])

# Averages over a batch are exact only to a fraction of an instruction.
ROUNDING = 0.5

TRACE_COLLAPSE = """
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
    unpatched = replace(simulated("rfc-base-arm64"), shares=[folder],
                        timeout=0)

    def measure() -> object:
        folder.mkdir(parents=True, exist_ok=True)
        if guest.run(unpatched, ["sh", "-ec", script, "sh", str(folder)]):
            raise Failure("tracing the collapse failed")
        return collapse.analyse(folder)

    measured_once(output / "rfc-collapse.json", unpatched.kernel.release(),
                  script, measure)


def _cost_on(name: str, kernel: str, output: Path) -> dict[str, float]:
    return stored_figures(
        output / f"rfc-cost-{name}.json",
        Guest(KERNELS[kernel], cpus=1, icount=True),
        ["python3 -m benchmarks.in_guest.count_cost as-booted"])


def _cost(output: Path) -> Iterator[Target]:
    rows = {"unpatched": _cost_on("unpatched", "rfc-base-arm64", output),
            "patched": _cost_on("patched", "rfc-arm64", output)}
    show_table("instructions, and a neighbour's waits in us", rows)
    for what in ("syscall", "interrupt"):
        yield Target(f"the RFC: instructions added, {what}",
                     rows["patched"][what] - rows["unpatched"][what],
                     highest=ROUNDING)


def rfc(output: Path) -> Iterator[Target]:
    """the in-tree patch and its rivals, for the cover letter"""
    found = shown_reports([CLOCKSWEEP, HRTICK, AWS_SCRIPT], output)
    yield guard(ratio_target(CLOCKSWEEP.name, found[CLOCKSWEEP.name], "rfc",
                             "none", lowest=1.05))
    yield ratio_target(AWS_SCRIPT.name, found[AWS_SCRIPT.name], "rfc", "none",
                       lowest=1)
    yield from _cost(output)
    _trace_collapse(output)
