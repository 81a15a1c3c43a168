# SPDX-License-Identifier: GPL-2.0
"""Run pgbench against a server, and score it."""

from __future__ import annotations

import fileinput
import os
import signal
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from .. import journal, machine
from ..arms import Invalid
from ..plan import SPARE_SECONDS, WARMUP_SECONDS, Plan
from ..records import PgbenchLog
from . import perf, pgbench_log, process, setups, window
from .cluster import Cluster
from .interface import Measurement, Trial

# Write the pid to the file that follows, and become the command after that.
NOTE_PID = ("sh", "-c", 'echo $$ >"$0" && exec "$@"')
# How long before the window the cost of connecting is read.
LAST_LOOK_SECONDS = 0.1


class Pgbench:
    def __init__(self, plan: Plan, trial: Trial, server: Cluster,
                 cpus: frozenset[int], own_script: Path) -> None:
        self._own_script = own_script if plan.own_script else None
        self._plan, self._seed, self._server = plan, trial.seed, server
        self._context = process.Context(cgroup=trial.load_cgroup, cpus=cpus)
        self._log = trial.folder / "pgbench.log"
        self._sleeps = trial.folder / "sleeps.csv"
        self._watcher = trial.profiler or perf.sleep_counter(
            self._sleeps, server.major_version)

    def _command(self, *options: str) -> process.Argv:
        plan = self._plan
        return self._server.load_client(
            "-n", "-M", plan.protocol,
            "-c", str(plan.clients), "-j", str(plan.threads),
            *(["--connect"] if plan.connection == "each" else []),
            f"--random-seed={self._seed}", *options)

    def _checked_log(self, status: int) -> PgbenchLog:
        result = pgbench_log.parse_file(self._log)
        if status or not result["valid"]:
            raise Invalid(result["reason"] or process.tail(self._log))
        return result

    def _whole_run(self) -> Measurement:
        seconds = int(self._plan.duration)
        script = ["-b", self._plan.script]
        if self._own_script:
            # Without a weight, pgbench would take an @ in the path for one.
            script = ["-f", f"{self._own_script}@1",
                      "-s", str(self._plan.scale)]
        command = self._command(*script, "-T", str(seconds),
                                "-P", str(max(1, seconds // 120)))
        result = self._checked_log(self._context.run(
            [*self._watcher, *command], self._log,
            process.load_limit(self._plan, "pgbench")))
        figures = {"tps": result["tps"], "latency_ms": result["latency_ms"],
                   "failed": result["failed"]}
        return Measurement({name: value for name, value in figures.items()
                            if value is not None}, progress=result["progress"])

    def _window_script(self, opens: int, path: Path) -> Path:
        if self._own_script:
            # Our lines follow, so its last statement has to be closed.
            script = self._own_script.read_text(encoding="utf-8") + "\n;"
        else:
            script = process.Context().check(
                [self._server.bin / "pgbench", "--show-script",
                 self._plan.script], path)
        path.write_text(script + window.WAIT_FOR_THE_OTHERS.format(
            warmup=self._plan.warmup, opens=opens))
        return path

    def _window(self, scratch: Path) -> Measurement:
        plan, pid_file = self._plan, scratch / "pid"
        opens = int(time.time()) + WARMUP_SECONDS
        script = self._window_script(opens, scratch / "script")
        command = [*self._watcher, *NOTE_PID, pid_file, *self._command(
            "-f", str(script), "-D", "done=0", "-s", str(plan.scale),
            "-T", str(plan.time_limit + SPARE_SECONDS), "--log",
            f"--log-prefix={scratch / window.LOG_PREFIX}")]
        limit = process.load_limit(plan, "pgbench")

        def running() -> bool:
            limit()
            return child.poll() is None

        busy_before = machine.busy_seconds()
        with self._context.running(command, self._log) as child:
            time.sleep(max(0, opens - LAST_LOOK_SECONDS - time.time()))
            connecting = machine.busy_seconds() - busy_before
            time.sleep(max(0, opens - time.time()))
            window.wait_for((plan.warmup + plan.transactions) * plan.clients,
                            scratch, min(plan.threads, plan.clients), running)
            page_tables_mb = machine.meminfo_kb("PageTables") / 1024
            if child.poll() is None:
                # This is how pgbench tells itself that its time is up.
                os.kill(int(pid_file.read_text()), signal.SIGALRM)
            status = process.finish(child, limit)
        failed = self._checked_log(status)["failed"]
        with fileinput.input(window.logs(scratch)) as lines:
            scored = window.score(lines, opens, plan.warmup,
                                  plan.transactions * plan.clients)
        figures = {"tps": scored.tps, "latency_ms": scored.latency_ms,
                   "page_tables_mb": page_tables_mb,
                   "connection_cpu_ms": 1000 * connecting / plan.clients}
        if failed is not None:
            figures["failed"] = failed
        return Measurement(figures, scored.progress,
                           (scored.start, scored.end))

    def measure(self) -> Measurement:
        if self._plan.transactions:
            with tempfile.TemporaryDirectory(prefix="ab-log-") as scratch:
                journal.will_undo("remove", Path(scratch))
                found = self._window(Path(scratch))
        else:
            found = self._whole_run()
        sleeps = perf.sleeps(self._sleeps)
        if sleeps is not None and setups.sleeps_only_to_back_off(self._plan):
            found.metrics["backoff_sleeps"] = sleeps
        return replace(found, postgresql=self._server.version)
