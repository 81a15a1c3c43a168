# SPDX-License-Identifier: GPL-2.0
"""figures.json: what the letter needs of a run of 'scripts/bench rfc'."""

from __future__ import annotations

from pathlib import Path
from typing import TypedDict, cast

from shield_ab import results
from shield_ab.report import analysis, text_output
from testbed.kernels import UNPATCHED_TWINS

from . import collapse

PATH = Path(__file__).parent / "figures.json"
JOBS = ("rfc-clocksweep", "rfc-hrtick", "rfc-pg15", "pg17-select-only",
        "nginx", "clocksweep")


class Runs(TypedDict):
    method: list[str]
    values: dict[str, dict[str, list[float]]]  # by metric, and then by arm


class Figures(TypedDict):
    runs: dict[str, Runs]
    cost: dict[str, dict[str, float]]  # by kernel
    collapse: collapse.Collapse


def _runs(folder: Path) -> Runs:
    report = analysis.analyse(folder)
    return {"method": text_output.method(report),
            "values": {metric: {arm: rows[arm]["values"] for arm in rows}
                       for metric, rows in report["metrics"].items()
                       if metric in ("tps", "spin_share")}}


def record(bench: Path) -> None:
    kernels = [name for pair in UNPATCHED_TWINS.items() for name in pair]
    results.save(PATH, Figures(
        runs={job: _runs(bench / job) for job in JOBS},
        cost={kernel: results.load(bench / f"cost-{kernel}.json")
              for kernel in kernels},
        collapse=collapse.analyse(bench / "collapse")))


def load() -> Figures:
    return cast(Figures, results.load(PATH))
