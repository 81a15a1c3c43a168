# SPDX-License-Identifier: GPL-2.0
"""PostgreSQL as a workload: its checks, and its server in each arm."""

from __future__ import annotations

import os
import pwd
import resource
import subprocess
import sys
from pathlib import Path

from .. import machine
from ..arms import Arm, Invalid, Unavailable
from ..cli import Failure
from ..plan import Plan
from . import cluster, pgbench, process
from .interface import Measurement, Trial

MB_PER_SCALE = 15  # table and index, at fillfactor 100
BACKEND_MB = 4


def _find_cluster(folder: Path, named_bin: str,
                  plan: Plan) -> cluster.Cluster | None:
    programs = cluster.find_bin(named_bin)
    return cluster.Cluster(folder, programs, plan) if programs else None


class Postgresql:
    def __init__(self, plan: Plan, folder: Path) -> None:
        self._plan, self._folder = plan, folder
        self._main_cluster = _find_cluster(folder / "main", plan.pg_bin, plan)
        self._other_cluster = None
        if plan.other_bin:
            self._other_cluster = _find_cluster(folder / "other",
                                                plan.other_bin, plan)
        self._clusters = [
            one for one in (self._main_cluster, self._other_cluster) if one]
        self._shared_mb: dict[cluster.Cluster, int] = {}

    def _cluster(self, arm: Arm) -> cluster.Cluster:
        found = self._other_cluster if arm.other_build else self._main_cluster
        assert found, "problems() reports a missing build"
        return found

    def _unmade(self) -> list[cluster.Cluster]:
        return [one for one in self._clusters if not one.template.exists()]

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
        if not self._main_cluster:
            found.append(f"found no folder with {needs}: install PostgreSQL "
                         "17, or correct --pg-bin")
        if plan.other_bin and not self._other_cluster:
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
        if arm.other_build and not self._plan.other_bin:
            raise Unavailable("needs --other-bin")
        if arm.preload and not Path(self._plan.preload).is_file():
            raise Unavailable("needs --preload, and the file that it names")
        if arm.prewarm and self._main_cluster and not any(
                self._cluster(arm).bin.parent.glob("lib*/**/pg_prewarm.so")):
            raise Unavailable("needs pg_prewarm: install PostgreSQL's contrib")

    def _data_mb(self) -> int:
        return (self._plan.scale * MB_PER_SCALE * 100 //
                self._plan.fillfactor + 60)

    def disk_mb(self) -> int:
        """A template and a copy for each build, and the copy's WAL."""
        wal = min(16 * 1024, self._data_mb() * 2)
        copies = [one for one in self._clusters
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
        server = self._cluster(arm)
        if server not in self._shared_mb:
            self._shared_mb[server] = server.shared_mb()
        return self._shared_mb[server]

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
        if pages is not arm.pages:
            got = pages.value if pages else "of another size"
            raise Invalid(f"the server's pages were {got}, not "
                          f"{arm.pages.value}")
        if (os.sched_getscheduler(postmaster) == os.SCHED_BATCH) != arm.batch:
            raise Invalid("the server's scheduling policy was wrong")
        sched = machine.numbers(machine.read(proc / "sched"))
        if arm.slice_us and sched.get("se.slice") != arm.slice_us * 1000:
            raise Invalid("the server did not get its long slice")
        if arm.preload and (
                self._library(arm) not in machine.read(proc / "maps")):
            raise Invalid("the server did not load the library")

    def _library(self, arm: Arm) -> str:
        return str(Path(self._plan.preload).resolve()) if arm.preload else ""

    def run(self, trial: Trial) -> Measurement:
        arm, server = trial.arm, self._cluster(trial.arm)
        client_cpus, server_cpus = self._cpus()
        page_kb = arm.pages.reserved_kb
        extra = (["huge_pages=on", f"huge_page_size={page_kb}kB"] if page_kb
                 else ["huge_pages=off"])
        context = process.Context(cgroup=trial.cgroup, cpus=server_cpus,
                                  batch=arm.batch, slice_us=arm.slice_us,
                                  preload=self._library(arm))
        server.reset()
        try:
            with server.serving(context, extra,
                                trial.folder / "server.log") as postmaster:
                self._verify(trial, postmaster)
                if arm.prewarm:
                    server.sql("CREATE EXTENSION pg_prewarm; "
                               "SELECT pg_prewarm('pgbench_accounts'), "
                               "pg_prewarm('pgbench_accounts_pkey')")
                return pgbench.Pgbench(self._plan, trial, server,
                                       client_cpus).measure()
        except Failure as failure:
            raise Invalid(str(failure)) from None
