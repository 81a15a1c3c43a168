# SPDX-License-Identifier: GPL-2.0
"""What a PostgreSQL run needs of the machine, and of the server's build."""

from __future__ import annotations

import os
import re

from ..plan import Plan
from ..postgresql_versions import reads_first
from . import setups

MB_PER_SCALE = 15  # table and index, at fillfactor 100
BACKEND_MB = 4
PAGE_TABLE_ENTRY = 8
# The most that one transaction touches, and that it logs as whole pages.
PAGES_PER_TRANSACTION = 10
WAL_MB_PER_TRANSACTION = 0.03
WAL_MB_PER_CPU_SECOND = 12

OLD_BUILD = "build PostgreSQL 17.10, and name it with --pg-bin"


def data_mb(plan: Plan) -> int:
    return plan.scale * MB_PER_SCALE * 100 // plan.fillfactor + 60


def wal_mb(plan: Plan) -> int:
    """A long run that writes fills max_wal_size, and a short one cannot."""
    if plan.script == "select-only":
        return 0
    if plan.transactions:
        most = ((plan.warmup + plan.transactions) * plan.clients *
                WAL_MB_PER_TRANSACTION)
    else:
        most = plan.duration * (os.cpu_count() or 1) * WAL_MB_PER_CPU_SECOND
    return round(min(most, setups.max_wal_mb(plan)))


def page_tables_mb(plan: Plan) -> int:
    """On small pages, each backend comes to map all of the pool in use."""
    page = os.sysconf("SC_PAGE_SIZE")
    each = min(plan.shared_buffers_mb, data_mb(plan)) * PAGE_TABLE_ENTRY / page
    if plan.transactions:
        each = min(each, (plan.warmup + plan.transactions) *
                   PAGES_PER_TRANSACTION * page / 2**20)
    return round(plan.clients * each)


def lock_doubt(version: str, arch: str) -> str | None:
    """Say why this build may lack the lock that AWS reported on."""
    major, minor = map(int, [*re.findall(r"\d+", version), 0][:2])
    if arch != "aarch64":
        return ("on x86, PostgreSQL's waiters read the lock before they swap "
                "it, and the report is from arm64: use an arm64 machine")
    if reads_first(major, minor):
        return f"PostgreSQL {version} has a newer spinlock: {OLD_BUILD}"
    return None
