# SPDX-License-Identifier: GPL-2.0
"""Any program as a workload: a server, a load, and a pattern for the score."""

from __future__ import annotations

import contextlib
import os
import re
import subprocess
import time
from pathlib import Path

from ..arms import Arm, Invalid
from ..cli import Failure
from ..decoding import read_text
from ..plan import Plan
from ..run_checks import is_amount
from . import process
from .interface import Measurement, Trial
from .server import POLL_SECONDS, Server

OUTPUT_LIMIT_MB = 64
USUAL_WAIT_SECONDS = 1
READY_SECONDS = 600


def score(pattern: str, output: str) -> float:
    """Find the one number that the pattern stands for, or raise Invalid."""
    found = re.findall(pattern, output, re.M)
    if len(found) != 1:
        raise Invalid(f"--metric matches the load's output {len(found)} "
                      "times, and must match once")
    text = found[0].strip()
    if "," in text:
        raise Invalid(f"the comma in the score {text!r} could be a decimal or "
                      "a thousands mark: run the load with LC_ALL=C")
    with contextlib.suppress(ValueError):
        if float(text) and is_amount(float(text)):
            return float(text)
    raise Invalid(f"the score {text[:40]!r} is not a number above 0")


def _shell(command: str) -> process.Argv:
    return ["sh", "-c", command]


class Command:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    def problems(self) -> list[str]:
        found = []
        for name in ("server", "ready", "load"):
            checked = subprocess.run(
                ["sh", "-nc", getattr(self._plan, name)], capture_output=True,
                text=True, errors="replace", check=False)
            if checked.returncode:
                found.append(f"--{name}: {checked.stderr.strip()}")
        return found

    def doubts(self) -> list[str]:
        return []

    def check_available(self, arm: Arm) -> None:
        """The plan has only arms that any program can be given."""

    def disk_mb(self) -> int:
        return 10

    def leftovers(self) -> list[Path]:
        return []

    def overhead_seconds(self) -> tuple[float, float]:
        return 0, USUAL_WAIT_SECONDS

    def prepare(self) -> None:
        """The user has done that."""

    def shared_mb(self, arm: Arm) -> int:
        return 0

    def _wait_until_ready(self, trial: Trial, context: process.Context,
                          server: Server) -> None:
        if not self._plan.ready:
            time.sleep(USUAL_WAIT_SECONDS)
            return
        limit = process.time_limit(READY_SECONDS,
                                   "--ready had not succeeded after {}")
        while context.run(_shell(self._plan.ready), trial.folder / "ready.log",
                          server.check_starting, limit):
            server.check_starting()
            limit()
            time.sleep(POLL_SECONDS)

    def _load(self, trial: Trial, context: process.Context,
              server: Server) -> float:
        log = trial.folder / "load.log"
        self._wait_until_ready(trial, context, server)
        server.check_serving()
        status = context.run(
            [*trial.profiler, *_shell(self._plan.load)], log,
            server.check_serving, process.load_limit(self._plan, "the load"))
        server.check_serving()
        if status:
            raise Invalid(f"the load failed: {process.tail(log)}")
        try:
            return score(self._plan.metric, read_text(log, OUTPUT_LIMIT_MB))
        except Failure as failure:
            raise Invalid(str(failure)) from None

    def run(self, trial: Trial) -> Measurement:
        env = {**os.environ, "AB_ARM": trial.arm.name,
               "AB_SEED": str(trial.seed),
               "AB_DURATION": str(self._plan.duration),
               "AB_FOLDER": str(trial.folder)}
        log = trial.folder / "server.log"
        shell = process.Context(
            cgroup=trial.cgroup, batch=trial.arm.batch,
            slice_us=trial.arm.slice_us, env=env
        ).start(_shell(self._plan.server), log)
        server = Server(shell, trial.cgroup, log)
        try:
            found = self._load(
                trial, process.Context(cgroup=trial.load_cgroup, env=env),
                server)
        finally:
            server.stop()
        return Measurement({"tps" if self._plan.better == "more" else "cost":
                            found})
