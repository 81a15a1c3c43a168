# SPDX-License-Identifier: GPL-2.0
"""The figures of the RFC's cover letter."""

from __future__ import annotations

from pathlib import Path
from typing import Iterator

from shield_ab import results
from testbed.guest import Guest
from testbed.kernels import KERNELS

from . import overhead, two_cpus
from .ab_runs import json_lines, shown_reports
from .targets import HOLDERS, Target, ratio_target


def rfc(output: Path) -> Iterator[Target]:
    """the in-tree patch, emulated: all the figures of the cover letter"""
    off, on = (two_cpus.emulated_job(f"rfc-hrtick-{hrtick}", "rfc", "lazy,rfc",
                                     hrtick, rounds=10)
               for hrtick in ("off", "on"))
    found = shown_reports([off, on], output)
    yield ratio_target(off.name, found[off.name], "rfc", "lazy",
                       highest=1 / 15, metric=HOLDERS)
    for kernel in ("rfc-base", "rfc"):
        overhead.count_instructions(kernel, output)
    traced, = json_lines(Guest(KERNELS["rfc"]), [
        two_cpus.trace_command("lazy", "off", 2, story=True)])
    results.save(output / "stories.json", traced["stories"])
