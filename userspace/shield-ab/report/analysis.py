# SPDX-License-Identifier: GPL-2.0
"""From runs to a report: the JSON that text and HTML both present."""

from __future__ import annotations

import statistics
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from ..cli import Failure
from ..records import Environment, Profile, Report, Row, Run, Verdict
from ..results import Results
from . import csv_input, intervals

FORMAT = 1
CONTROL = "lazy-aa"


class Metric(NamedTuple):
    title: str
    more_is_better: bool


# The metrics that get a table.
METRICS = {
    "tps": Metric("Throughput, tps", True),
    "holder_preemptions_per_10k":
        Metric("Lock holders preempted per 10,000 acquisitions", False),
    "backoff_sleeps": Metric("Spinlock backoff sleeps per run", False),
    "spin_share":
        Metric("Share of the backends' CPU time spent spinning", False),
}


def _differs(values: list[float], baseline: list[float]) -> bool:
    """Return whether the two means differ significantly."""
    interval = intervals.ratio(values, baseline)[1]
    if interval:
        low, high = interval
        return low > 1 or high < 1
    # One side is all zeros, so there is no ratio. Is the other clear of zero?
    interval = intervals.mean(values if any(values) else baseline)[1]
    return interval is not None and interval[0] > 0


def _verdict(values: list[float], baseline: list[float],
             metric: Metric) -> Verdict:
    if values is baseline:
        return "baseline"
    if min(len(values), len(baseline)) < 2:
        return "too few runs to tell"
    if not _differs(values, baseline):
        return "no significant difference"
    more = statistics.fmean(values) > statistics.fmean(baseline)
    return "better" if more == metric.more_is_better else "worse"


def _compare(values: list[float], baseline: list[float],
             metric: Metric) -> Row:
    mean, mean_interval = intervals.mean(values)
    ratio, ratio_interval = intervals.ratio(values, baseline)
    return {"values": values, "mean": mean, "mean_interval": mean_interval,
            "median": statistics.median(values), "ratio": ratio,
            "ratio_interval": None if values is baseline else ratio_interval,
            "verdict": _verdict(values, baseline, metric)}


def _metric(name: str, arms: list[str], records: list[Run],
            reference: str) -> dict[str, Row]:
    values = {arm: [r["metrics"][name] for r in records
                    if r["arm"] == arm and r["valid"] and name in r["metrics"]]
              for arm in arms}
    baseline = values[arms[0]]
    if not baseline:
        return {}
    rows = {arm: _compare(found, baseline, METRICS[name])
            for arm, found in values.items() if found}
    if reference in rows and rows[reference]["verdict"] == "better":
        for arm in set(rows) - {arms[0], reference}:
            rows[arm]["recovered"], rows[arm]["recovered_interval"] = (
                intervals.recovered(values[arm], baseline, values[reference]))
    return rows


def _findings(metrics: dict[str, dict[str, Row]], reference: str) -> list[str]:
    found = []
    for name, noun in (("tps", "throughput"),
                       ("holder_preemptions_per_10k", "holder preemptions")):
        rows = metrics.get(name, {})
        verdict = rows[reference]["verdict"] if reference in rows else None
        if verdict == "better":
            found.append(f"In {noun} the regression reproduced: {reference} "
                         f"is {rows[reference]['ratio']:.2f}x the baseline.")
        elif verdict in ("worse", "no significant difference"):
            found.append(f"In {noun} the regression did not reproduce: "
                         f"{reference} is not significantly better.")
        control = rows[CONTROL]["ratio"] if CONTROL in rows else None
        if control is not None:
            noise = abs(control - 1)
            found.append(
                f"A/A noise in {noun}: {noise:.1%} between identical arms." +
                (" That is significant, so distrust the other verdicts."
                 if rows[CONTROL]["verdict"] in ("better", "worse") else ""))
    return found


def _how_it_ran(environment: Environment) -> str:
    model = environment.get("lockstep")
    if model:
        return ("simulated in lock-step (turn {turn_ns} ns, line {line_ns} "
                "ns, isb {isb_ns} ns)".format(**model))
    return {True: "emulated", False: "not emulated",
            None: "in QEMU, perhaps emulated"}[environment["emulated"]]


def _machines(records: list[Run]) -> list[str]:
    return sorted({
        f"Linux {env['kernel']} {env['arch']}, {env['cpus']} CPUs, "
        f"HZ {env['hz']}, {'' if env['hrtick'] else 'NO_'}HRTICK, "
        f"{_how_it_ran(env)}"
        for env in (r.get("environment") for r in records) if env})


def analyse(source: Path, reference: str | None = None,
            decimal: str | None = None) -> Report:
    """Report on a results folder, or on a CSV file."""
    plan = None
    unavailable: dict[str, str] = {}
    profiles: dict[str, Profile] = {}
    if source.is_dir():
        results = Results(source)
        plan = results.plan()
        if not plan:
            raise Failure(f"{source} has no ab.json: not a folder of ab run")
        records, arms = results.records(), plan.arm_names
        ran = {record["arm"] for record in records}
        unavailable = {arm: why for arm, why in results.unavailable().items()
                       if arm not in ran}
        profiles = {record["arm"]: record["profile"]
                    for record in results.records("profiles")
                    if record["valid"]}
    else:
        records = csv_input.read(source, decimal)
        arms = list(dict.fromkeys(record["arm"] for record in records))

    if reference is not None and reference not in arms:
        raise Failure(f"--reference {reference}: the arms are "
                      + ", ".join(arms))
    reference = reference or {arm.lower(): arm for arm in arms}.get("none", "")
    metrics = {name: rows for name in METRICS
               if (rows := _metric(name, arms, records, reference))}
    if not metrics:
        raise Failure(f"the baseline, {arms[0]}, has no valid run" + "".join(
            f"\n  {r['reason']}" for r in records if r["arm"] == arms[0]))
    return {"format": FORMAT, "plan": asdict(plan) if plan else None,
            "unavailable": unavailable, "profiles": profiles,
            "baseline": arms[0], "reference": reference or None,
            "machines": _machines(records), "metrics": metrics,
            "findings": _findings(metrics, reference), "runs": records}
