# SPDX-License-Identifier: GPL-2.0
"""The simulator's costs, beside the same costs on this host's real cores."""

from __future__ import annotations

import json
import os
import statistics
from pathlib import Path
from typing import Iterator

from testbed import products, roots
from testbed.arch import native
from testbed.steps import step

from .ab_runs import measured_once, simulated, stored_figures
from .targets import Target, show_table

PROGRAM = "selftests/core_bench"


def _on_this_host() -> object:
    return json.loads(step("timing faults and swaps", roots.in_toolbox(
        [products.programs(native()) / PROGRAM]), quiet=True))


def cores(output: Path) -> Iterator[Target]:
    """a fault and a contended swap, simulated and on this host"""
    found = {kernel: stored_figures(output / f"cores-{kernel}.json",
                                    simulated(kernel, cpus=2),
                                    [f"$PS_BUILD/{PROGRAM}"])
             for kernel in ("7.0-arm64", "stock-arm64")}
    found["this host"] = measured_once(
        output / "cores-host.json", os.uname().release, PROGRAM, _on_this_host)
    show_table("nanoseconds", {
        where: {what: statistics.fmean(rounds) for what, rounds in row.items()}
        for where, row in found.items()})
    return iter(())
