# SPDX-License-Identifier: GPL-2.0
"""From runs to a report: the JSON that text and HTML both present."""

from __future__ import annotations

import statistics
from dataclasses import asdict
from pathlib import Path
from typing import Sequence

from cli import Failure

from . import stats, store, table
from .store import Record

FORMAT = 1
CONTROL = "lazy-aa"

# The metrics that get a table: their titles, and whether more is better.
METRICS = {
    "tps": ("Throughput, tps", True),
    "holder_preemptions_per_10k":
        ("Lock holders preempted per 10,000 acquisitions", False),
    "backoff_sleeps": ("Spinlock backoff sleeps per run", False),
    "spin_share": ("Share of the backends' CPU time spent spinning", False),
}


def _compare(values: Sequence[float], baseline: Sequence[float],
             more_is_better: bool) -> Record:
    mean, mean_interval = stats.mean(values)
    ratio, interval = stats.ratio(values, baseline)
    low, high = interval or (1, 1)
    verdict = "no significant difference"
    if min(len(values), len(baseline)) < 2:
        verdict = "too few runs to tell"
    elif interval is None:  # one side is all zeros, so it has no ratio
        nonzero = stats.mean(values if mean else baseline)[1]
        if nonzero and nonzero[0] > 0:
            verdict = "better" if bool(mean) == more_is_better else "worse"
    elif low > 1 or high < 1:
        verdict = "better" if (low > 1) == more_is_better else "worse"
    if values is baseline:
        verdict, interval = "baseline", None
    return {"values": values, "mean": mean, "mean_interval": mean_interval,
            "median": statistics.median(values), "ratio": ratio,
            "ratio_interval": interval, "verdict": verdict}


def _metric(name: str, arms: list[str], records: list[Record],
            reference: str) -> Record:
    values = {arm: [r["metrics"][name] for r in records
                    if r["arm"] == arm and r["valid"] and name in r["metrics"]]
              for arm in arms}
    baseline = values[arms[0]]
    if not baseline:
        return {}
    rows = {arm: _compare(found, baseline, METRICS[name][1])
            for arm, found in values.items() if found}
    if rows.get(reference, {}).get("verdict") == "better":
        for arm in set(rows) - {arms[0], reference}:
            rows[arm]["recovered"], rows[arm]["recovered_interval"] = (
                stats.recovered(values[arm], baseline, values[reference]))
    return rows


def _findings(metrics: Record, reference: str) -> list[str]:
    found = []
    for name, noun in (("tps", "throughput"),
                       ("holder_preemptions_per_10k", "holder preemptions")):
        rows = metrics.get(name, {})
        verdict = rows.get(reference, {}).get("verdict", "baseline")
        if verdict == "better":
            found.append(f"In {noun} the regression reproduced: {reference} "
                         f"is {rows[reference]['ratio']:.2f}x the baseline.")
        elif verdict in ("worse", "no significant difference"):
            found.append(f"In {noun} the regression did not reproduce: "
                         f"{reference} is not significantly better.")
        if CONTROL in rows and rows[CONTROL]["ratio"] is not None:
            noise = abs(rows[CONTROL]["ratio"] - 1)
            found.append(
                f"A/A noise in {noun}: {noise:.1%} between identical arms." +
                (" That is significant, so distrust the other verdicts."
                 if rows[CONTROL]["verdict"] in ("better", "worse") else ""))
    return found


def _how_it_ran(environment: Record) -> str:
    model = environment.get("lockstep")
    if model:
        return ("simulated in lock-step (turn {turn_ns} ns, line {line_ns} "
                "ns, isb {isb_ns} ns)".format(**model))
    return {True: "emulated", False: "not emulated",
            None: "in QEMU, perhaps emulated"}[environment["emulated"]]


def _machines(records: list[Record]) -> list[str]:
    return sorted({
        f"Linux {env['kernel']} {env['arch']}, {env['cpus']} CPUs, "
        f"HZ {env['hz']}, {'' if env['hrtick'] else 'NO_'}HRTICK, "
        f"{_how_it_ran(env)}"
        for env in (r.get("environment") for r in records) if env})


def analyse(source: Path, reference: str | None = None,
            decimal: str | None = None) -> Record:
    report: Record = {"format": FORMAT, "plan": None, "unavailable": {},
                      "profiles": {}}
    if source.is_dir():
        results = store.Results(source)
        plan = results.plan()
        if not plan:
            raise Failure(f"{source} has no ab.json: not a folder of ab run")
        records, arms = results.records(), plan.arm_names
        ran = {record["arm"] for record in records}
        report.update(
            plan=asdict(plan),
            unavailable={arm: why for arm, why in results.unavailable().items()
                         if arm not in ran},
            profiles={r["arm"]: r["profile"]
                      for r in results.records("profiles") if r["valid"]})
    else:
        records = table.read(source, decimal)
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
    return {**report, "baseline": arms[0], "reference": reference or None,
            "machines": _machines(records), "metrics": metrics,
            "findings": _findings(metrics, reference), "runs": records}
