# SPDX-License-Identifier: GPL-2.0
"""The PostgreSQL builds that are measured, and their data."""

from __future__ import annotations

import shlex
from dataclasses import dataclass, replace
from pathlib import Path

from testbed import cache, old_postgresql, roots
from testbed.arch import Arch, native
from testbed.steps import step

GUEST_DATA = "/tmp/data"
# The loaded data is copied into a guest's memory, with whatever WAL it has.
SMALL_WAL = {
    "plain": ["--pg-settings", "max_wal_size=64MB min_wal_size=32MB"],
    # The toolbox has no /dev/shm that the server may write to.
    "aws": ["--setup", "aws", "--pg-settings", "max_wal_size=128MB "
            "min_wal_size=128MB dynamic_shared_memory_type=mmap"],
}


def _ab_run(build: old_postgresql.Build | None, scale: int) -> list[str]:
    command = ["scripts/shield-ab", "run", "--scale", str(scale)]
    if not build:
        return command
    return ["env", f"LD_LIBRARY_PATH={build.prefix / build.libraries}",
            *command, "--pg-bin", str(build.prefix / build.bin)]


def _load_on_host(scale: int, old: bool, setup: str) -> Path:
    """Return a folder of clusters. A guest would take minutes over it."""
    script, build = [], None
    if old:
        # The user postgres may be unable to enter the cache.
        cached = old_postgresql.debians_build(native())
        build = replace(cached, prefix=Path("/tmp/build"))
        script.append(["cp", "-r", str(cached.prefix), str(build.prefix)])
    script.append([*_ab_run(build, scale), "--prepare", "--preset", "smoke",
                   *SMALL_WAL[setup], "--data", "/tmp", "/tmp/unused"])

    def fill(folder: Path) -> None:
        lines = [*script, ["cp", "-r", "/tmp/ab-clusters", str(folder)]]
        step(f"loading pgbench's tables at scale {scale}", roots.in_toolbox(
            ["sh", "-ec", "\n".join(map(shlex.join, lines))]))

    return cache.entry(f"pgbench-{scale}", (roots.userland(native()), script),
                       fill) / "ab-clusters"


@dataclass(frozen=True)
class Server:
    """The guest's own PostgreSQL 17 or, if old, one whose waiters swap."""

    scale: int
    old: bool = False
    setup: str = "plain"

    def _users_build(self) -> old_postgresql.Build | None:
        return old_postgresql.users_build() if self.old else None

    def shares(self) -> list[Path]:
        own = self._users_build()
        return [own.prefix] if own else []

    def ab_run(self, arch: Arch) -> list[str]:
        """Return the start of the command that measures it in a guest."""
        build = self._users_build()
        if self.old and not build:
            build = old_postgresql.debians_build(arch)
        return [*_ab_run(build, self.scale), "--setup", self.setup,
                "--data", GUEST_DATA]

    def copy_data_in(self) -> str:
        """Return shell code that gives a guest the loaded tables."""
        if self._users_build():
            return "true"  # The host cannot run it, so the guest loads them.
        loaded = _load_on_host(self.scale, self.old, self.setup)
        return (f"mkdir {GUEST_DATA}; "
                f"cp -r {shlex.quote(str(loaded))} {GUEST_DATA}")
