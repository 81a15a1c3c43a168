# SPDX-License-Identifier: GPL-2.0
"""How the server is set up: as in AWS's benchmark, or plainly.

AWS's values are those of aws/repro-collection at commit 2c89aa8.
"""

from __future__ import annotations

import os
import re
import shlex

from .. import machine
from ..plan import Plan

AWS_INITDB = ("--data-checksums", "--wal-segsize=64")
AWS_CONNECTIONS = 4096
SPARE_CONNECTIONS = 20

_MB_PER_UNIT = {"": 1, "B": 2**-20, "kB": 2**-10, "MB": 1, "GB": 2**10,
                "TB": 2**20}


def _aws(plan: Plan) -> dict[str, object]:
    cpus = len(os.sched_getaffinity(0))
    return {
        "max_connections": max(AWS_CONNECTIONS,
                               plan.clients + SPARE_CONNECTIONS),
        "max_wal_size": "512GB", "min_wal_size": "1GB", "wal_buffers": "64MB",
        "work_mem": "1GB", "maintenance_work_mem": "2GB",
        "effective_cache_size": f"{machine.meminfo_kb('MemTotal') // 2048}MB",
        "effective_io_concurrency": 300, "random_page_cost": 1.1,
        "max_worker_processes": cpus, "max_parallel_workers": cpus,
        "max_parallel_workers_per_gather": 4,
        "dynamic_shared_memory_type": "posix"}


def _plain(plan: Plan) -> dict[str, object]:
    return {"max_connections": plan.clients + SPARE_CONNECTIONS,
            "max_wal_size": "16GB", "dynamic_shared_memory_type": "mmap"}


def settings(plan: Plan) -> dict[str, object]:
    """Return the server's settings, with the user's own on top."""
    found = {"shared_buffers": f"{plan.shared_buffers_mb}MB",
             # A throttled autovacuum sleeps just as a spinlock's waiter does.
             "autovacuum_vacuum_cost_delay": 0,
             **(_aws(plan) if plan.setup == "aws" else _plain(plan))}
    for setting in shlex.split(plan.pg_settings):
        name, _, value = setting.partition("=")
        found[name.lower()] = value
    return found


def sleeps_only_to_back_off(plan: Plan) -> bool:
    """Return whether no setting makes the server sleep for another reason."""
    found = {name: str(value) for name, value in settings(plan).items()}
    delays = ["vacuum_cost_delay", "commit_delay"]
    if found.get("autovacuum", "").lower() not in ("off", "false", "no", "0"):
        delays.append("autovacuum_vacuum_cost_delay")
    return not any(re.search("[1-9]", found.get(name, "")) for name in delays)


def max_wal_mb(plan: Plan) -> float:
    """Return 0 for a value that the server will refuse in its own words."""
    size = re.fullmatch(r"([\d.]+) *([A-Za-z]*)",
                        str(settings(plan)["max_wal_size"]))
    return float(size[1]) * _MB_PER_UNIT.get(size[2], 0) if size else 0
