# SPDX-License-Identifier: GPL-2.0
"""Run shield-ab, and the other measurements, in guests."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Callable, Sequence

from shield_ab import machine, results
from shield_ab.cli import Failure
from shield_ab.records import Report
from shield_ab.report import analysis, text_output
from testbed import cache, guest, lockstep, parallel
from testbed.guest import LOAD, Guest
from testbed.kernels import KERNELS

from .progress import InHostTime
from .servers import Server
from .targets import show


@dataclass(frozen=True)
class Job:
    """A run of shield-ab, in a guest of its own. It names its folder."""

    name: str
    guest: Guest
    options: Sequence[str]
    server: Server | None = None
    profiled: bool = False


def simulated(kernel: str = "rfc-arm64", cpus: int = lockstep.MAX_CPUS,
              model: lockstep.Model = lockstep.Model()) -> Guest:
    return Guest(KERNELS[kernel], cpus=cpus, lockstep=model)


def _origin() -> dict[str, str]:
    described = subprocess.run(
        ["git", "describe", "--always", "--dirty", "--exclude=*"], text=True,
        cwd=cache.PROJECT, capture_output=True, check=False
    ).stdout.strip() if shutil.which("git") else ""
    host = machine.environment()
    return {"commit": described or "unknown",
            "host": f"{host['cpus']} cores of {host['cpu_model']}"}


def _run(job: Job, output: Path) -> None:
    origin = _origin()
    script, command, shares = [LOAD], ["shield-ab", "run"], [output]
    if job.server:
        script.append(job.server.copy_data_in())
        command = job.server.ab_run(job.guest.kernel.arch)
        shares += job.server.shares()
    if job.profiled:
        command = ["env", "PYTHONPATH=scripts", "python3", "-m",
                   "benchmarks.in_guest.spin_share", *command]
    script.append(shlex.join([*command, *job.options, str(output / job.name)])
                  + " >/dev/null")
    if guest.run(replace(job.guest, shares=shares, timeout=0),
                 ["sh", "-ec", "\n".join(script)], sys.stderr.buffer,
                 InHostTime(job.name)):
        raise Failure(f"a run failed: see 'scripts/shield-ab report "
                      f"{output / job.name}'")
    results.save(output / job.name / "origin.json", origin)
    (output / job.name / "finished").write_text(shlex.join(job.options))


def _guests_at_once(jobs: Sequence[Job]) -> int:
    """Only a simulated guest's results are safe from its neighbours."""
    if not all(job.guest.lockstep for job in jobs):
        return 1
    largest_kb = max(job.guest.memory_mb for job in jobs) * 1024
    return max(1, min(len(jobs), len(os.sched_getaffinity(0)),
                      machine.meminfo_kb("MemAvailable") // largest_kb))


def _report(folder: Path) -> Report:
    report = analysis.analyse(folder)
    if report["origins"]:
        raise Failure(f"{folder} was resumed on another kernel build or "
                      "machine, so its runs are not one benchmark: move it "
                      "away and run this again")
    return report


def reports(jobs: Sequence[Job], output: Path) -> dict[str, Report]:
    """Do the runs that the output folder lacks, and report on every job."""
    output.mkdir(parents=True, exist_ok=True)
    wanted = [job for job in jobs if shlex.join(job.options) !=
              machine.read(output / job.name / "finished")]
    if wanted:
        list(parallel.results([partial(_run, job, output) for job in wanted],
                              _guests_at_once(wanted)))
    return {job.name: _report(output / job.name) for job in jobs}


def shown_reports(jobs: Sequence[Job], output: Path) -> dict[str, Report]:
    found = reports(jobs, output)
    for name, report in found.items():
        show(name, text_output.render(report))
    return found


def measured_once(path: Path, kernel: str, command: str,
                  measure: Callable[[], Any]) -> dict[str, Any]:
    """Return the figures in path. If it lacks them, measure and store them."""
    if not path.exists():
        origin = {**_origin(), "kernel": kernel, "command": command}
        figures = measure()
        path.parent.mkdir(parents=True, exist_ok=True)
        results.save(path.with_suffix(".origin"), origin)
        results.save(path, figures)
    return dict(results.load(path))


def stored_figures(path: Path, where: Guest,
                   script: Sequence[str]) -> dict[str, Any]:
    """The same, for the JSON that a script prints."""
    def measure() -> Any:
        with tempfile.TemporaryFile() as printed:
            if guest.run(replace(where, env={"PYTHONPATH": "scripts"}),
                         ["sh", "-ec", "\n".join(script)], printed):
                raise Failure(f"the measurement failed on {where.kernel.name}")
            printed.seek(0)
            return json.load(printed)

    return measured_once(path, where.kernel.release(), "; ".join(script),
                         measure)
