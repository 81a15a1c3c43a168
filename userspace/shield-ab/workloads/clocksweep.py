# SPDX-License-Identifier: GPL-2.0
"""clocksweep as a workload."""

from __future__ import annotations

import json
import math
import shlex
import subprocess
from pathlib import Path

from ..arms import Arm, Invalid
from ..cli import project_program
from ..plan import Plan
from . import process
from .interface import Measurement, Trial

METRICS = ("tps", "holder_preemptions_per_10k", "backoff_sleeps",
           "spin_share", "faults_per_acquisition", "latency_p99_us")


def _arm_options(arm: Arm) -> list[str]:
    options = ["--pages", arm.pages.value]
    if arm.batch:
        options += ["--batch"]
    if arm.slice_us:
        options += ["--slice-us", str(arm.slice_us)]
    if arm.prefault:
        options += ["--prefault"]
    if arm.rseq_slice:
        options += ["--rseq-slice"]
    return options


class Clocksweep:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._options = shlex.split(plan.sweep_options)
        self._program = project_program("clocksweep") or ""

    def _dry_run(self) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self._program, *self._options, "--dry-run", "--json"],
            capture_output=True, text=True, check=False)

    def problems(self) -> list[str]:
        if not self._program:
            return ["clocksweep is not on PATH: run 'make tools'"]
        trial = self._dry_run()
        return [trial.stderr.strip()] if trial.returncode else []

    def doubts(self) -> list[str]:
        return []

    def check_available(self, arm: Arm) -> None:
        """It reports for itself a remedy that did not take effect."""

    def disk_mb(self) -> int:
        return 10

    def leftovers(self) -> list[Path]:
        return []

    def overhead_seconds(self) -> tuple[float, float]:
        return 0, 0.5

    def prepare(self) -> None:
        """Each run makes its own pool."""

    def shared_mb(self, arm: Arm) -> int:
        pool = json.loads(self._dry_run().stdout)
        return int(math.ceil(pool["buffers"] * pool["stride"] / 2**20))

    def run(self, trial: Trial) -> Measurement:
        log = trial.folder / "clocksweep.json"
        status = process.Context(cgroup=trial.load_cgroup).run([
            *trial.profiler, self._program, *self._options, "--json",
            "--duration", str(self._plan.duration), "--seed", str(trial.seed),
            "--cgroup", trial.cgroup, *_arm_options(trial.arm)], log,
            process.load_limit(self._plan, "clocksweep"))
        if status:
            raise Invalid(process.tail(log))
        text = log.read_text()
        result = json.JSONDecoder().raw_decode(text, text.index("{"))[0]
        if not result["requests"]:
            raise Invalid("no request finished")
        return Measurement({name: result[name] for name in METRICS
                            if result[name] is not None})
