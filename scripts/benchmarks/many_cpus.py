# SPDX-License-Identifier: GPL-2.0
"""clocksweep's throughput on the simulated machine."""

from __future__ import annotations

from pathlib import Path
from typing import Iterator, Sequence

from testbed.guest import Guest

from .ab_runs import Job, shown_reports, simulated
from .targets import Target, ratio_target

ROUNDS = 3
SECONDS = 0.12
# A run uses a tenth of these. The preset's pool would only take long to make.
WORKLOAD = "--preset aws --buffers 131072"


def job(name: str, arms: str, guest: Guest = simulated(),
        sweep_options: str = "", ab_options: Sequence[str] = (),
        rounds: int = ROUNDS) -> Job:
    return Job(name, guest, [
        "--workload", "clocksweep", "--arms", arms, "--rounds", str(rounds),
        "--duration", str(SECONDS), *ab_options,
        f"--sweep-options={WORKLOAD} {sweep_options}".strip()])


REMEDIES = job("remedies", "lazy,full,batch,around,none,grace,shield")


def remedies(output: Path) -> Iterator[Target]:
    """the shield, its grants and its rivals, on 96 simulated CPUs"""
    found = REMEDIES.name, shown_reports([REMEDIES], output)[REMEDIES.name]
    yield ratio_target(*found, "none", "lazy", lowest=1.5)
    yield ratio_target(*found, "shield", "none", lowest=1.25)
