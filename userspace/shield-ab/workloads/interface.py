# SPDX-License-Identifier: GPL-2.0
"""What the runner asks of a workload."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Protocol

from ..arms import Arm
from .process import Argv


@dataclass(frozen=True)
class Trial:
    arm: Arm
    seed: int
    cgroup: Path  # for the server alone
    load_cgroup: Path  # for the clients, so that they too end with the run
    folder: Path  # for the raw logs
    profiler: Argv = ()  # to put before the client's command
    late: Callable[[], None] | None = None  # to do at the plan's late


@dataclass(frozen=True)
class Measurement:
    metrics: dict[str, float]
    progress: list[list[float]] | None = None  # pairs of seconds and tps
    window: tuple[float, float] | None = None  # what was scored, if not all
    postgresql: str | None = None  # the server's version


class Workload(Protocol):
    def problems(self) -> list[str]:
        """List what stands in the way, without changing anything."""

    def doubts(self) -> list[str]:
        """List why it may not show the regression, and what to change."""

    def check_available(self, arm: Arm) -> None:
        """Raise Unavailable if this workload cannot give the arm."""

    def disk_mb(self) -> int:
        """Estimate the disk space needed, once the leftovers are gone."""

    def leftovers(self) -> list[Path]:
        """List the folders of earlier runs that no later one needs."""

    def overhead_seconds(self) -> tuple[float, float]:
        """Estimate the time to prepare, and that which a run adds."""

    def prepare(self) -> None:
        """Do the long steps that all runs share."""

    def shared_mb(self, arm: Arm) -> int:
        """Return how much shared memory the arm will map."""

    def run(self, trial: Trial) -> Measurement:
        """Do one run, or raise Invalid."""
