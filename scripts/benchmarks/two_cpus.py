# SPDX-License-Identifier: GPL-2.0
"""Count preempted lock holders on two CPUs, where runs can be long."""

from __future__ import annotations

import json
import shlex
from pathlib import Path
from typing import Iterator, Sequence

from shield_ab import results
from shield_ab.report.metrics import HOLDERS
from testbed.guest import LOAD, Guest
from testbed.kernels import KERNELS

from .ab_runs import Job, shown_reports, simulated, stored_figures
from .targets import Target, ratio_target, show_table

WORKLOAD = "--backends 6 --work 30000"
# Emulation makes a fault and a timer some ten times slower.
EMULATED_GRACE_US, EMULATED_MAX_US = 300, 2000


def _options(arms: str, hrtick: str, rounds: int) -> list[str]:
    return ["--workload", "clocksweep", "--arms", arms, "--hrtick", hrtick,
            "--rounds", str(rounds), "--duration", "2"]


def simulated_job(name: str, kernel: str, arms: str, hrtick: str = "as-booted",
                  rounds: int = 5) -> Job:
    return Job(name, simulated(kernel, cpus=2),
               [*_options(arms, hrtick, rounds),
                f"--sweep-options={WORKLOAD}"])


def emulated_job(name: str, kernel: str, arms: str, hrtick: str = "as-booted",
                 rounds: int = 5) -> Job:
    return Job(name, Guest(KERNELS[kernel]),
               [*_options(arms, hrtick, rounds),
                "--grace-us", str(EMULATED_GRACE_US),
                "--max-us", str(EMULATED_MAX_US),
                "--sweep-options=--path freelist"])


def _grace_leaves(limits: Sequence[tuple[Job, float]],
                  output: Path) -> Iterator[Target]:
    found = shown_reports([job for job, _ in limits], output)
    for job, share in limits:
        yield ratio_target(job.name, found[job.name], "grace", "lazy",
                           highest=share, metric=HOLDERS)


def holders(output: Path) -> Iterator[Target]:
    """preempted holders on two simulated CPUs, with HRTICK off and on"""
    arms = "lazy,eager,grace,slice-grace"
    return _grace_leaves([
        (simulated_job(f"holders-hrtick-{hrtick}", "stock-arm64", arms,
                       hrtick), share)
        for hrtick, share in (("off", 1 / 300), ("on", 1 / 30))], output)


def rivals(output: Path) -> Iterator[Target]:
    """every other remedy, and the controls, on two simulated CPUs"""
    controls = ("off", "observe", "bystander")
    arms = ",".join(["lazy,full,none,eager,grace,huge-2m,thp,batch,slice",
                     "prefault", *controls])
    job = simulated_job("rivals", "7.0-arm64", arms)
    report = shown_reports([job], output)[job.name]
    for arm in controls:
        yield ratio_target(job.name, report, arm, "lazy", lowest=1 / 2,
                           highest=2, metric=HOLDERS)


def x86(output: Path) -> Iterator[Target]:
    """preempted holders on x86-64, emulated, with 300 and 2000 us"""
    return _grace_leaves([
        (emulated_job("x86-7.0", "7.0", "lazy,none,eager,grace"), 1 / 30),
        (emulated_job("x86-hrtick-off", "stock", "lazy,grace", "off"), 1 / 15),
        (emulated_job("x86-hrtick-on", "stock", "lazy,grace", "on"), 1 / 2.5),
    ], output)


def _trace_command(hrtick: str) -> str:
    """Return shell code that tells why each holder was preempted."""
    plan = {"hrtick": hrtick, "duration": 15, "sweep_options": WORKLOAD}
    return shlex.join(["python3", "-m", "benchmarks.in_guest.trace_causes",
                       "grace", json.dumps(plan)])


def causes(output: Path) -> Iterator[Target]:
    """why holders are still preempted under grace"""
    rows = {}
    for kernel, hrtick in (("7.0-arm64", "off"), ("stock-arm64", "off"),
                           ("stock-arm64", "on")):
        found = stored_figures(output / f"causes-{kernel}-{hrtick}.json",
                               simulated(kernel, cpus=2),
                               [LOAD, _trace_command(hrtick)])
        rows[f"{kernel}, HRTICK {hrtick}"] = {
            "acquisitions": found["acquisitions"], **found["causes"]}
    results.save(output / "causes.json", rows)
    show_table("holder preemptions under grace, by cause", rows)
    return iter(())
