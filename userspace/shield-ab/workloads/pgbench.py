# SPDX-License-Identifier: GPL-2.0
"""Run pgbench against a server, and score it."""

from __future__ import annotations

import contextlib
import fileinput
import os
import signal
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Callable, Iterator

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
        self._late = trial.late
        self._figures: dict[str, float] = {}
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

    def _act_late(self, child: subprocess.Popen[bytes]) -> None:
        """Call when the load has begun."""
        if self._late and not process.ends_within(child, self._plan.late):
            started = time.monotonic()
            self._late()
            self._figures["remedy_s"] = time.monotonic() - started

    def _whole_run(self) -> Measurement:
        seconds = int(self._plan.duration)
        script = ["-b", self._plan.script]
        if self._own_script:
            # Without a weight, pgbench would take an @ in the path for one.
            script = ["-f", f"{self._own_script}@1",
                      "-s", str(self._plan.scale)]
        command = self._command(*script, "-T", str(seconds),
                                "-P", str(max(1, seconds // 120)))
        limit = process.load_limit(self._plan, "pgbench")
        with self._context.running([*self._watcher, *command],
                                   self._log) as child:
            self._act_late(child)
            result = self._checked_log(process.finish(child, limit))
        figures = {"tps": result["tps"], "latency_ms": result["latency_ms"],
                   "failed": result["failed"]}
        return Measurement({name: value for name, value in figures.items()
                            if value is not None}, progress=result["progress"])

    def _script_text(self, scratch: Path) -> str:
        if self._own_script:
            # Our lines may follow, so its last statement has to be closed.
            return self._own_script.read_text(encoding="utf-8") + "\n;"
        return process.Context().check(
            [self._server.bin / "pgbench", "--show-script", self._plan.script],
            scratch / "script")

    @contextlib.contextmanager
    def _logging(self, script: str, scratch: Path) -> Iterator[
            tuple[subprocess.Popen[bytes], Callable[[], bool]]]:
        """Run for a with block. Yield pgbench, and a check that it runs on."""
        plan, pid_file = self._plan, scratch / "pid"
        (scratch / "script").write_text(script)
        command = [*self._watcher, *NOTE_PID, pid_file, *self._command(
            "-f", str(scratch / "script"), "-D", "done=0", "-D", "begun=0",
            "-s", str(plan.scale), "--log",
            "-T", str(int(plan.time_limit) + SPARE_SECONDS),
            f"--log-prefix={scratch / window.LOG_PREFIX}")]
        limit = process.load_limit(plan, "pgbench")

        def running() -> bool:
            limit()
            return child.poll() is None

        with self._context.running(command, self._log) as child:
            yield child, running
            self._figures.update(
                page_tables_mb=machine.meminfo_kb("PageTables") / 1024,
                shared_thp_mb=machine.meminfo_kb("ShmemHugePages") / 1024)
            if child.poll() is None:
                # This is how pgbench tells itself that its time is up.
                os.kill(int(pid_file.read_text()), signal.SIGALRM)
            failed = self._checked_log(process.finish(child, limit))["failed"]
        if failed is not None:
            self._figures["failed"] = failed

    def _timed_window(self, scratch: Path) -> window.Window:
        script = window.SAY_BEGUN + self._script_text(scratch)
        with self._logging(script, scratch) as (child, running):
            while running() and window.BEGUN not in machine.read(self._log):
                time.sleep(window.POLL_SECONDS)
            closes = time.monotonic() + self._plan.duration
            self._act_late(child)
            process.ends_within(child, closes - time.monotonic())
        with fileinput.input(window.logs(scratch)) as lines:
            return window.timed(lines, self._plan.duration)

    def _counted_window(self, scratch: Path) -> window.Window:
        plan, opens = self._plan, int(time.time()) + WARMUP_SECONDS
        script = self._script_text(scratch) + (
            window.WAIT_FOR_THE_OTHERS.format(warmup=plan.warmup, opens=opens))
        busy_before = machine.busy_seconds()
        with self._logging(script, scratch) as (_, running):
            time.sleep(max(0, opens - LAST_LOOK_SECONDS - time.time()))
            self._figures["connection_cpu_ms"] = (
                1000 * (machine.busy_seconds() - busy_before) / plan.clients)
            time.sleep(max(0, opens - time.time()))
            window.wait_for((plan.warmup + plan.transactions) * plan.clients,
                            scratch, min(plan.threads, plan.clients), running)
        with fileinput.input(window.logs(scratch)) as lines:
            return window.counted(lines, opens, plan.warmup,
                                  plan.transactions * plan.clients)

    def _window(self) -> Measurement:
        with tempfile.TemporaryDirectory(prefix="ab-log-") as scratch:
            journal.will_undo("remove", Path(scratch))
            scored = (self._counted_window if self._plan.transactions else
                      self._timed_window)(Path(scratch))
        return Measurement(scored.figures, scored.progress,
                           (scored.start, scored.end))

    def measure(self) -> Measurement:
        found = (self._window() if self._plan.transactions or
                 self._plan.duration % 1 else self._whole_run())
        found.metrics.update(self._figures)
        sleeps = perf.sleeps(self._sleeps)
        if sleeps is not None and setups.sleeps_only_to_back_off(self._plan):
            found.metrics["backoff_sleeps"] = sleeps
        return replace(found, postgresql=self._server.version)
