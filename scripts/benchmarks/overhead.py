# SPDX-License-Identifier: GPL-2.0
"""What the module adds to a fault and to a switch."""

from __future__ import annotations

from pathlib import Path
from typing import Iterator

from testbed.guest import Guest
from testbed.kernels import KERNELS

from .ab_runs import stored_figures
from .targets import Target, guard, show_table


def _count_instructions(kernel: str,
                        output: Path) -> dict[str, dict[str, float]]:
    found = stored_figures(output / f"cost-{kernel}.json",
                           Guest(KERNELS[kernel], cpus=1, icount=True),
                           ["python3 -m benchmarks.in_guest.count_cost"])
    show_table(f"{kernel}: instructions", found["instructions"])
    show_table(f"{kernel}: a neighbour's latency, in thousands of "
               "instructions", found["latency_us"])
    return dict(found["instructions"])


def cost(output: Path) -> Iterator[Target]:
    """instructions added, and a neighbour's latency"""
    for kernel in ("stock", "stock-arm64"):
        rows = _count_instructions(kernel, output)
        added = {state: row["fault"] - rows["lazy"]["fault"]
                 for state, row in rows.items()}
        yield Target(f"{kernel}: added to a fault, no members",
                     added["no members"], highest=1)
        # The rest is perf's dispatch, and there is no other hook.
        yield guard(Target(f"{kernel}: added to a fault, non-member",
                           added["non-member"], highest=220))
        for what in ("fault", "switch"):
            yield Target(f"{kernel}: {what}, 10,000 members / 1",
                         rows["member of 10,000"][what] / rows["member"][what],
                         0.9, 1.1)
