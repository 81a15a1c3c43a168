# SPDX-License-Identifier: GPL-2.0
"""PostgreSQL under pgbench as a workload."""

from __future__ import annotations

import fileinput
import os
import pwd
import resource
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from cli import Failure

from . import cluster, machine, perf, pgbench, process, settings, setup, window
from .arms import LONG_SLICE_US, Arm, Invalid, Unavailable
from .plan import Plan
from .store import Record
from .workload import Trial

MB_PER_SCALE = 15  # table and index, at fillfactor 100
BACKEND_MB = 4
CONNECT_SECONDS = 600
# Write the pid to the file that follows, and become the command after that.
NOTE_PID = ("sh", "-c", 'echo $$ >"$0" && exec "$@"')


def _summary(log: Path, status: int) -> Record:
    result = pgbench.parse_file(log)
    if status or not result["valid"]:
        raise Invalid(result["reason"] or process.tail(log))
    return result


class Postgresql:
    def __init__(self, plan: Plan, folder: Path) -> None:
        self._plan, self._folder = plan, folder
        self._clusters: dict[bool, cluster.Cluster] = {}
        self._sizes: dict[bool, int] = {}
        for other, named in ((False, plan.pg_bin), (True, plan.other_bin)):
            programs = cluster.find_bin(named) if named or not other else None
            if programs:
                self._clusters[other] = cluster.Cluster(
                    folder / ("other" if other else "main"), programs, plan)

    def _cluster(self, arm: Arm) -> cluster.Cluster:
        return self._clusters[arm.remedy == "other-build"]

    def _unmade(self) -> list[cluster.Cluster]:
        return [one for one in self._clusters.values()
                if not one.template.exists()]

    def _user_problems(self) -> list[str]:
        user = self._plan.pg_user
        try:
            account = pwd.getpwnam(user)
        except KeyError:
            return [f"there is no user {user}: name one with --pg-user"]
        if account.pw_uid == 0:
            return ["PostgreSQL does not run as root: change --pg-user"]
        existing = next(path for path in (self._folder, *self._folder.parents)
                        if path.exists())
        if subprocess.call(["test", "-x", existing], user=account.pw_uid,
                           group=account.pw_gid, extra_groups=[]):
            return [f"the user {user} cannot enter {existing}: choose another "
                    "folder with --data"]
        return []

    def problems(self) -> list[str]:
        plan = self._plan
        found = self._user_problems() if os.geteuid() == 0 else []
        needs = ", ".join(cluster.PROGRAMS)
        if False not in self._clusters:
            found.append(f"found no folder with {needs}: install PostgreSQL "
                         "17, or correct --pg-bin")
        if plan.other_bin and True not in self._clusters:
            found.append(f"--other-bin {plan.other_bin} lacks one of {needs}")
        memory = plan.shared_buffers_mb + plan.clients * BACKEND_MB
        if memory > machine.meminfo_kb("MemAvailable") // 1024:
            found.append(f"the server needs {memory} MB of memory: lower "
                         "--shared-buffers-mb or --clients")
        files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        if 0 <= files < plan.clients + 100:
            found.append(f"{plan.clients} clients need more than {files} open "
                         "files: raise ulimit -Hn")
        if plan.placement == "split" and len(os.sched_getaffinity(0)) < 2:
            found.append("--placement split needs two CPUs")
        return found

    def check_available(self, arm: Arm) -> None:
        if arm.remedy == "other-build" and not self._plan.other_bin:
            raise Unavailable("needs --other-bin")
        if arm.remedy == "preload" and not Path(self._plan.preload).is_file():
            raise Unavailable("needs --preload, and the file that it names")
        if arm.remedy == "prewarm" and self._clusters and not any(
                self._cluster(arm).bin.parent.glob("lib*/**/pg_prewarm.so")):
            raise Unavailable("needs pg_prewarm: install PostgreSQL's contrib")

    def _data_mb(self) -> int:
        return (self._plan.scale * MB_PER_SCALE * 100 //
                self._plan.fillfactor + 60)

    def disk_mb(self) -> int:
        """A template and a copy for each build, and the copy's WAL."""
        wal = min(16 * 1024, self._data_mb() * 2)
        copies = [one for one in self._clusters.values()
                  if not (one.folder / "data").exists()]
        missing = len(self._unmade()) + len(copies) if self._clusters else 2
        return missing * self._data_mb() + wal

    def overhead_seconds(self) -> tuple[float, float]:
        """Guess at 50 MB/s for loading, and 400 MB/s for copying."""
        return (len(self._unmade()) * self._data_mb() / 50,
                5 + self._data_mb() / 400)

    def prepare(self) -> None:
        for one in self._unmade():
            print(f"ab: loading {self._data_mb()} MB into {one.folder}",
                  file=sys.stderr)
            one.create()

    def shared_mb(self, arm: Arm) -> int:
        other = arm.remedy == "other-build"
        if other not in self._sizes:
            self._sizes[other] = self._cluster(arm).shared_mb()
        return self._sizes[other]

    def _cpus(self) -> tuple[frozenset[int], frozenset[int]]:
        """Return pgbench's CPUs and the server's."""
        cpus = sorted(os.sched_getaffinity(0))
        if self._plan.placement == "free":
            return frozenset(), frozenset()
        cut = max(1, len(cpus) // 4)
        return frozenset(cpus[:cut]), frozenset(cpus[cut:])

    def _verify(self, trial: Trial, postmaster: int) -> None:
        """See from outside what the server really got."""
        arm, proc = trial.arm, Path(f"/proc/{postmaster}")
        if not machine.read(proc / "cgroup").endswith(trial.cgroup.name):
            raise Invalid("the server was not in its cgroup")
        pages = machine.shared_pages(postmaster)
        if pages != setup.HUGE_PAGE_KB.get(arm.pages, arm.pages):
            raise Invalid(f"the server's pages were {pages}, not {arm.pages}")
        if (os.sched_getscheduler(postmaster) == os.SCHED_BATCH) != (
                arm.remedy == "batch"):
            raise Invalid("the server's scheduling policy was wrong")
        if arm.remedy == "slice" and machine.numbers(machine.read(
                proc / "sched")).get("se.slice") != LONG_SLICE_US * 1000:
            raise Invalid("the server did not get its long slice")
        if arm.remedy == "preload" and (
                self._library(arm) not in machine.read(proc / "maps")):
            raise Invalid("the server did not load the library")

    def _library(self, arm: Arm) -> str:
        wanted = arm.remedy == "preload"
        return str(Path(self._plan.preload).resolve()) if wanted else ""

    def _command(self, trial: Trial, *options: str) -> process.Argv:
        plan = self._plan
        return self._cluster(trial.arm).client(
            "pgbench", "-n", "-b", plan.script, "-M", plan.protocol,
            "-c", str(plan.clients), "-j", str(plan.threads),
            f"--random-seed={trial.seed}", *options)

    def _whole_run(self, trial: Trial, watcher: process.Argv,
                   log: Path) -> Record:
        seconds = int(self._plan.duration)
        command = self._command(trial, "-T", str(seconds),
                                "-P", str(max(1, seconds // 120)))
        status = process.Context(cpus=self._cpus()[0]).run(
            [*watcher, *command], log, seconds + CONNECT_SECONDS)
        result = _summary(log, status)
        return {"metrics": {"tps": result["tps"],
                            "latency_ms": result["latency_ms"]},
                "progress": result["progress"]}

    def _window(self, trial: Trial, watcher: process.Argv, log: Path,
                scratch: Path) -> Record:
        plan, pid_file = self._plan, scratch / "pid"
        warmup = plan.warmup * plan.clients
        transactions = plan.transactions * plan.clients
        command = [*watcher, *NOTE_PID, pid_file, *self._command(
            trial, "-T", str(plan.duration + CONNECT_SECONDS), "--log",
            f"--log-prefix={scratch / window.LOG_PREFIX}")]
        with process.Context(cpus=self._cpus()[0]).running(command,
                                                           log) as child:
            window.wait_for(warmup + transactions, scratch,
                            min(plan.threads, plan.clients),
                            lambda: child.poll() is None)
            if child.poll() is None:
                # This is how pgbench tells itself that its time is up.
                os.kill(int(pid_file.read_text()), signal.SIGALRM)
            _summary(log, process.finish(child, log, CONNECT_SECONDS))
        with fileinput.input(window.logs(scratch)) as lines:
            scored = window.score(lines, warmup, transactions)
        return {"metrics": {"tps": scored.tps,
                            "latency_ms": scored.latency_ms},
                "window": [scored.start, scored.end]}

    def _pgbench(self, trial: Trial) -> Record:
        server, log = self._cluster(trial.arm), trial.folder / "pgbench.log"
        counts = trial.folder / "sleeps.csv"
        watcher = trial.profiler or perf.sleep_counter(counts,
                                                       server.major_version)
        if self._plan.transactions:
            with tempfile.TemporaryDirectory(prefix="ab-log-") as scratch:
                settings.will_undo("remove", Path(scratch))
                found = self._window(trial, watcher, log, Path(scratch))
        else:
            found = self._whole_run(trial, watcher, log)
        metrics = {**found["metrics"], "backoff_sleeps": perf.sleeps(counts)}
        return {**found, "postgresql": server.version,
                "metrics": {name: value for name, value in metrics.items()
                            if value is not None}}

    def run(self, trial: Trial) -> Record:
        arm, server = trial.arm, self._cluster(trial.arm)
        page_kb = setup.HUGE_PAGE_KB.get(arm.pages)
        extra = (["huge_pages=on", f"huge_page_size={page_kb}kB"] if page_kb
                 else ["huge_pages=off"])
        context = process.Context(cgroup=trial.cgroup, cpus=self._cpus()[1],
                                  remedy=arm.remedy,
                                  preload=self._library(arm))
        server.reset()
        try:
            with server.serving(context, extra,
                                trial.folder / "server.log") as postmaster:
                self._verify(trial, postmaster)
                if arm.remedy == "prewarm":
                    server.sql("CREATE EXTENSION pg_prewarm; "
                               "SELECT pg_prewarm('pgbench_accounts'), "
                               "pg_prewarm('pgbench_accounts_pkey')")
                return self._pgbench(trial)
        except Failure as failure:
            raise Invalid(str(failure)) from None
