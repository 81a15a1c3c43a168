# SPDX-License-Identifier: GPL-2.0
"""PostgreSQL as a workload: its checks, and its server in each arm."""

from __future__ import annotations

import os
import pwd
import resource
import subprocess
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from .. import machine
from ..arms import ARMS, Arm, Invalid, Unavailable
from ..cli import Failure
from ..plan import Plan
from ..terminal import say
from . import cluster, collapse, needs, pgbench, process
from .interface import Measurement, Trial


def _find_cluster(folder: Path, named_bin: str,
                  plan: Plan) -> cluster.Cluster | None:
    programs = cluster.find_bin(named_bin)
    return cluster.Cluster(folder, programs, plan) if programs else None


class Postgresql:
    def __init__(self, plan: Plan, folder: Path, script: Path) -> None:
        """The script, if it is the user's own, is read from that path."""
        self._plan, self._folder, self._script = plan, folder, script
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

    def _memory_problems(self) -> list[str]:
        plan = self._plan
        pool, tables = plan.shared_buffers_mb, 0
        reserved = machine.meminfo_kb("Hugetlb") // 1024
        if all(ARMS[arm].pages.reserved_kb for arm in plan.arm_names):
            pool = max(0, pool - reserved)
        else:
            tables = needs.page_tables_mb(plan)
        wanted = pool + tables + plan.clients * needs.BACKEND_MB
        available = machine.meminfo_kb("MemAvailable") // 1024
        if wanted <= available:
            return []
        remedy = ("boot without the reserved huge pages, or " if reserved and
                  tables else "") + "lower --shared-buffers-mb or --clients"
        return [f"the server needs {wanted} MB of memory, {tables} of them "
                f"for page tables, and {available} are available: {remedy}"]

    def doubts(self) -> list[str]:
        found = []
        if self._main_cluster:
            found.append(needs.lock_doubt(self._main_cluster.version,
                                          os.uname().machine))
        if self._plan.clients <= len(os.sched_getaffinity(0)):
            found.append("no backend has to wait for a CPU: raise --clients")
        return [doubt for doubt in found if doubt]

    def problems(self) -> list[str]:
        plan = self._plan
        found = self._user_problems() if os.geteuid() == 0 else []
        programs = ", ".join(cluster.PROGRAMS)
        if not self._main_cluster:
            found.append(f"found no folder with {programs}: install "
                         "PostgreSQL 17, or correct --pg-bin")
        if plan.other_bin and not self._other_cluster:
            found.append(f"--other-bin {plan.other_bin} lacks one of "
                         f"{programs}")
        found += self._memory_problems()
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
        since = cluster.SHARED_MEMORY_SIZE_SINCE
        if (arm.pages.reserved_kb and self._main_cluster and
                self._main_cluster.major_version < since):
            raise Unavailable(
                f"needs PostgreSQL {since} or later, as "
                f"{self._main_cluster.version} cannot say how many huge pages "
                "to reserve: name another with --pg-bin, or use the arm thp")

    def disk_mb(self) -> int:
        """A template and a copy for each build, and the copy's WAL."""
        builds = len(self._clusters)
        missing = len(self._unmade()) + builds if builds else 2
        return missing * needs.data_mb(self._plan) + needs.wal_mb(self._plan)

    def leftovers(self) -> list[Path]:
        return [one.folder / name for one in self._clusters
                for name in ("data", "partial")]

    def overhead_seconds(self) -> tuple[float, float]:
        """Guess at 50 MB/s for loading, and 400 MB/s for copying."""
        size = needs.data_mb(self._plan)
        return len(self._unmade()) * size / 50, 5 + size / 400

    def prepare(self) -> None:
        for one in self._unmade():
            say(f"loading {needs.data_mb(self._plan)} MB into {one.folder}")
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
        started = time.monotonic()
        try:
            with server.serving(context, extra,
                                trial.folder / "server.log") as postmaster:
                self._verify(trial, postmaster)
                if arm.prewarm:
                    server.sql("CREATE EXTENSION pg_prewarm; "
                               "SELECT pg_prewarm('pgbench_accounts'), "
                               "pg_prewarm('pgbench_accounts_pkey')")
                if arm.collapse and self._plan.late:
                    trial = replace(trial, late=partial(
                        collapse.resident_ranges, collapse.pool_of(postmaster),
                        self._plan.duration - self._plan.late))
                elif arm.collapse:
                    collapse.resident_ranges(collapse.pool_of(postmaster))
                start_seconds = time.monotonic() - started
                found = pgbench.Pgbench(self._plan, trial, server, client_cpus,
                                        self._script).measure()
                found.metrics["start_s"] = start_seconds
                return found
        except Failure as failure:
            raise Invalid(str(failure)) from None
