# SPDX-License-Identifier: GPL-2.0
"""measurements/: each benchmark's runs, with its commit, host and command."""

from __future__ import annotations

import json
import statistics
from pathlib import Path
from typing import Any

from shield_ab import results
from shield_ab.cli import Failure
from shield_ab.report import analysis, text_output
from testbed import cache

FOLDER = cache.PROJECT / "measurements"


def _figures(run: Any) -> dict[str, Any]:
    """The metrics, and those of the module's counters that moved."""
    counted = {name: count for name, count in run.get("shield", {}).items()
               if count and not name.startswith("delay_le_")}
    return {"arm": run["arm"], "round": run["round"], "valid": run["valid"],
            **{name: round(value, 4)
               for name, value in run["metrics"].items()}, **counted}


def keep(job: Path) -> None:
    """Store a finished job of scripts/bench, with one line for each run."""
    if not ((job / "finished").exists() and (job / "origin.json").exists()):
        raise Failure(f"{job} is no finished job of scripts/bench")
    report = analysis.analyse(job)
    head = {**results.load(job / "origin.json"),
            "ab_options": (job / "finished").read_text(),
            "method": text_output.method(report)}
    lines = [f" {json.dumps(key)}: {json.dumps(value)},"
             for key, value in head.items()]
    runs = ",\n".join(f"  {json.dumps(_figures(run))}"
                      for run in report["runs"])
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / f"{job.name}.json").write_text(
        "\n".join(["{", *lines, ' "runs": [', runs, " ]", "}\n"]))


def runs(job: str, arm: str) -> list[dict[str, Any]]:
    return [run for run in results.load(FOLDER / f"{job}.json")["runs"]
            if run["arm"] == arm and run["valid"]]


def values(job: str, arm: str, metric: str = "tps") -> list[float]:
    return [run[metric] for run in runs(job, arm)]


def median(job: str, arm: str, metric: str = "tps") -> float:
    return statistics.median(values(job, arm, metric))
