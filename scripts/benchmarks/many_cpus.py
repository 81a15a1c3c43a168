# SPDX-License-Identifier: GPL-2.0
"""clocksweep's throughput on the simulated machine."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Iterator, Sequence

from testbed.guest import Guest

from .ab_runs import Job, shown_reports, simulated
from .targets import Target, median, ratio, ratio_target, show_table

ROUNDS = 5
SECONDS = 0.12
# A run uses a tenth of these. The preset's pool would only take long to make.
WORKLOAD = "--preset aws --buffers 131072"

OTHER_DEFAULTS_US = ((10, 50), (200, 1000))
# The usual slice and one tick: the longest that it lasts without HRTICK.
ONE_TICK_MORE_US = 7000


def job(name: str, arms: str = "lazy,none,grace", guest: Guest = simulated(),
        sweep_options: str = "", ab_options: Sequence[str] = (),
        rounds: int = ROUNDS) -> Job:
    return Job(name, guest, [
        "--workload", "clocksweep", "--arms", arms, "--rounds", str(rounds),
        "--duration", str(SECONDS), *ab_options,
        f"--sweep-options={WORKLOAD} {sweep_options}".strip()])


# The median of none over five rounds moves by more than grace's target leaves.
MAIN = job("clocksweep", "lazy,none,eager,grace,prefault", rounds=4 * ROUNDS)
REMEDIES = job("remedies", "lazy,full,batch,around,none,grace,shield",
               rounds=3)


def clocksweep(output: Path) -> Iterator[Target]:
    """the regression and the fix, on 96 simulated CPUs"""
    no_faults = job("no-faults", "lazy,none", sweep_options="--prefault")
    found = shown_reports([MAIN, no_faults], output)
    main = MAIN.name, found[MAIN.name]
    yield ratio_target(*main, "none", "lazy", lowest=1.5)
    yield ratio_target(*main, "eager", "none", lowest=0.8, highest=1.2)
    yield ratio_target(*main, "grace", "none", lowest=1.25)
    yield ratio_target(*main, "grace", "prefault", lowest=0.9)
    yield ratio_target(no_faults.name, found[no_faults.name], "none", "lazy",
                       lowest=0.95, highest=1.05)


def kernels(output: Path) -> Iterator[Target]:
    """the same on Debian's arm64 kernel, with HRTICK off and on"""
    stock = simulated("stock-arm64")
    jobs = [job("stock-hrtick-off", "lazy,eager,grace", stock,
                ab_options=["--hrtick", "off"]),
            # Every arm is noisy under HRTICK, so it gets more rounds.
            job("stock-hrtick-on", "lazy,eager,grace,slice-grace", stock,
                ab_options=["--hrtick", "on"], rounds=2 * ROUNDS)]
    off, on = (ratio_target(name, report, "grace", "eager", lowest=1.25)
               for name, report in shown_reports(jobs, output).items())
    yield off
    # Grants alone cannot hold HRTICK's hard requests back.
    yield replace(on, known_miss=(0.9, 1.25))


def remedies(output: Path) -> Iterator[Target]:
    """the shield, its parts and its rivals, on 96 simulated CPUs"""
    shown_reports([REMEDIES], output)
    return iter(())


def tuning(output: Path) -> Iterator[Target]:
    """other lengths of a grant and of its cap, against prefaulting"""
    arms, jobs = "prefault,grace", [MAIN]
    for grace_us, max_us in OTHER_DEFAULTS_US:
        jobs.append(job(f"grace-{grace_us}-{max_us}", arms, ab_options=[
            "--grace-us", str(grace_us), "--max-us", str(max_us)]))

    rows = {}
    for name, report in shown_reports(jobs, output).items():
        worst = min(report["metrics"]["tps"]["grace"]["values"])
        rows[name] = {"median %": 100 * ratio(report, "grace", "prefault"),
                      "worst %": 100 * worst / median(report, "prefault")}
    show_table("grace's throughput, as a share of prefault's", rows)
    return iter(())


def hrtick(output: Path) -> Iterator[Target]:
    """grace and eager with a slice of 7 ms, under HRTICK"""
    shown_reports([job("hrtick-slice", "eager,grace", simulated("stock-arm64"),
                       f"--slice-us {ONE_TICK_MORE_US}", ["--hrtick", "on"])],
                  output)
    return iter(())
