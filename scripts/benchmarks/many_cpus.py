# SPDX-License-Identifier: GPL-2.0
"""clocksweep's throughput on the simulated machine."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Iterator, Sequence

from shield_ab.records import Report
from testbed import roots
from testbed.guest import Guest
from testbed.lockstep import MAX_CPUS, Model
from testbed.steps import step

from .ab_runs import Job, shown_reports, simulated
from .targets import Target, median, ratio, ratio_target, show_table

ROUNDS = 5
SECONDS = 0.12
# A run uses a tenth of these. The preset's pool would only take long to make.
WORKLOAD = "--preset aws --buffers 131072"

AWS_SPIN_SHARE = 0.556
LINE_COSTS_NS = (0, 10, 30, 60)
OTHER_TURNS_NS = (500, 2000)
FEWER_CPUS = (8, 16, 32, 64)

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


# The other parts take their row for the default settings from this run. The
# median of none over five rounds moves by more than grace's target leaves.
MAIN = job("clocksweep", "lazy,none,eager,grace,prefault", rounds=4 * ROUNDS)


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


def _summary(report: Report) -> dict[str, float]:
    return {"lazy tps": median(report, "lazy"),
            "spin %": 100 * median(report, "lazy", "spin_share"),
            "none / lazy": ratio(report, "none", "lazy"),
            "grace / lazy": ratio(report, "grace", "lazy"),
            "grace / none": ratio(report, "grace", "none")}


def _on_model(name: str, changed: Model) -> Job:
    if changed == Model():
        return MAIN
    return job(name, guest=simulated(model=changed))


def model(output: Path) -> Iterator[Target]:
    """how the result moves with the line cost, the turn and the waiter"""
    by_line = {ns: _on_model(f"line-{ns}", Model(line_ns=ns))
               for ns in LINE_COSTS_NS}
    jobs = [*by_line.values(),
            *(_on_model(f"turn-{ns}", Model(turn_ns=ns))
              for ns in OTHER_TURNS_NS),
            job("read-first", sweep_options="--spin read-first")]
    found = shown_reports(jobs, output)
    show_table("the model's parameters",
               {name: _summary(report) for name, report in found.items()})

    def distance_from_aws(line_ns: int) -> float:
        report = found[by_line[line_ns].name]
        return abs(median(report, "lazy", "spin_share") - AWS_SPIN_SHARE)

    yield Target("model: the line cost nearest to AWS's spin share",
                 min(LINE_COSTS_NS, key=distance_from_aws),
                 Model().line_ns, Model().line_ns)


def scaling(output: Path) -> Iterator[Target]:
    """how it moves with the number of CPUs; writes scaling.svg"""
    jobs = {cpus: job(f"cpus-{cpus}", guest=simulated(cpus=cpus))
            for cpus in FEWER_CPUS}
    jobs[MAX_CPUS] = MAIN
    found = shown_reports(list(jobs.values()), output)
    show_table("the number of CPUs", {
        str(cpus): _summary(found[one.name]) for cpus, one in jobs.items()})
    step("drawing scaling.svg", roots.in_toolbox(
        ["env", "PYTHONPATH=scripts", "python3", "-m",
         "benchmarks.scaling_plot", output / "scaling.svg",
         *(output / one.name for one in jobs.values())], [output]))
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
