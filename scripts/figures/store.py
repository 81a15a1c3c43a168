# SPDX-License-Identifier: GPL-2.0
"""The stored runs of each benchmark, with its commit, host and command."""

from __future__ import annotations

import json
import statistics
from pathlib import Path
from typing import Any, Mapping, Sequence

from shield_ab import results
from shield_ab.cli import Failure
from shield_ab.report import analysis, text_output
from testbed import cache

FOLDER = cache.PROJECT / "Documentation/measurements"


def _figures(run: Any) -> dict[str, Any]:
    """The metrics, any progress, and the module's counters that moved."""
    counted = {name: count for name, count in run.get("shield", {}).items()
               if count and not name.startswith("delay_le_")}
    return {"arm": run["arm"], "round": run["round"], "valid": run["valid"],
            **{name: round(value, 4)
               for name, value in run["metrics"].items()}, **counted,
            **({"progress": run["progress"]} if "progress" in run else {})}


def _write(name: str, head: Mapping[str, Any], found: Sequence[Any]) -> None:
    """Write JSON with one line for each key of the head, and for each run."""
    lines = [f" {json.dumps(key)}: {json.dumps(value)},"
             for key, value in head.items()]
    body = ",\n".join(f"  {json.dumps(run)}" for run in found)
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / f"{name}.json").write_text(
        "\n".join(["{", *lines, ' "runs": [', body, " ]", "}\n"]))


def _read_job(path: Path) -> tuple[dict[str, Any], list[Any]]:
    """Read a folder of runs, or the JSON of a measurement made once."""
    if path.is_file() and path.with_suffix(".origin").exists():
        return results.load(path.with_suffix(".origin")), [results.load(path)]
    if not ((path / "finished").exists() and (path / "origin.json").exists()):
        raise Failure(f"{path} is no finished job of scripts/bench")
    report = analysis.analyse(path)
    return ({**results.load(path / "origin.json"),
             "ab_options": (path / "finished").read_text(),
             "method": text_output.method(report)},
            [_figures(run) for run in report["runs"]])


def keep(jobs: Sequence[Path]) -> None:
    """Store these jobs of scripts/bench, or none if one is unfinished."""
    for name, (head, found) in {job.name.removesuffix(".json"): _read_job(job)
                                for job in jobs}.items():
        _write(name, head, found)


def _all_runs(job: str) -> list[dict[str, Any]]:
    return list(results.load(FOLDER / f"{job}.json")["runs"])


def counts(name: str) -> dict[str, Any]:
    """Return the figures of a measurement that is made once, without ab."""
    return _all_runs(name)[0]


def arms(job: str) -> list[str]:
    """Return the job's arms, in the order that they were asked for."""
    options = results.load(FOLDER / f"{job}.json")["ab_options"].split()
    return str(options[options.index("--arms") + 1]).split(",")


def runs(job: str, arm: str) -> list[dict[str, Any]]:
    return [run for run in _all_runs(job)
            if run["arm"] == arm and run["valid"]]


def values(job: str, arm: str, metric: str = "tps") -> list[float]:
    return [run[metric] for run in runs(job, arm)]


def mean(job: str, arm: str, metric: str = "tps") -> float:
    return statistics.fmean(values(job, arm, metric))
