# SPDX-License-Identifier: GPL-2.0
"""Every arm that a run can compare. An arm is nothing but its row here.

run/kernel_state.py applies the fields that concern the kernel, and each
workload applies those that concern its server.
"""

from __future__ import annotations

import enum
from dataclasses import dataclass

CLOCKSWEEP = "clocksweep"
POSTGRESQL = "postgresql"
COMMAND = "command"
LONG_SLICE_US = 100_000

# A scheduler feature that only a kernel with the RFC patch has.
LAZY_IPI = "LAZY_IPI"


class Pages(enum.Enum):
    """What backs the shared memory. The values are clocksweep's names."""

    SMALL = "small"
    THP = "thp"
    HUGE_2M = "2m"
    HUGE_1G = "1g"

    @property
    def reserved_kb(self) -> int:
        """Return the size of a page that must be reserved, or else 0."""
        return {Pages.HUGE_2M: 2048, Pages.HUGE_1G: 1048576}.get(self, 0)


class Members(enum.Enum):
    """Whom the module is told to shield."""

    SERVER = enum.auto()
    OTHERS = enum.auto()
    NOBODY = enum.auto()


class Settings(enum.Enum):
    """Which numeric settings the module is given."""

    NOTHING_AHEAD = enum.auto()  # the plan's, but with ahead_kb 0
    SHIPPED = enum.auto()
    PLANNED = enum.auto()


@dataclass(frozen=True)
class Arm:
    name: str
    about: str

    # The kernel
    preempt: str = "lazy"
    mode: str | None = None  # the module's; None leaves the module out
    members: Members = Members.SERVER
    settings: Settings = Settings.NOTHING_AHEAD
    lazy_ipi: bool = False
    widest_fault_around: bool = False

    # Any server
    pages: Pages = Pages.SMALL
    batch: bool = False
    slice_us: int = 0

    # PostgreSQL
    prewarm: bool = False
    collapse: bool = False
    preload: bool = False
    other_build: bool = False

    # clocksweep
    prefault: bool = False
    rseq_slice: bool = False

    @property
    def needs_module(self) -> bool:
        return self.mode is not None

    @property
    def maps_ahead(self) -> bool:
        return self.settings is not Settings.NOTHING_AHEAD

    @property
    def shields_server(self) -> bool:
        return (self.mode not in (None, "off") and
                self.members is Members.SERVER)

    @property
    def only_for(self) -> str | None:
        """Return the workload, if only one can give this arm."""
        if self.prewarm or self.collapse or self.preload or self.other_build:
            return POSTGRESQL
        if self.prefault or self.rseq_slice:
            return CLOCKSWEEP
        return None

    def suits(self, workload: str) -> bool:
        # We can neither ask an unknown program for huge pages nor check them.
        if workload == COMMAND and self.pages is not Pages.SMALL:
            return False
        return self.only_for in (None, workload)


ARMS = {arm.name: arm for arm in (
    Arm("lazy", "Linux 7.0's default"),
    Arm("lazy-aa", "the same again: shows the noise"),
    Arm("full", "full preemption", preempt="full"),
    Arm("none", "PREEMPT_NONE, as before 7.0", preempt="none"),
    Arm("off", "shield: a member, but switched off", mode="off"),
    Arm("idle", "shield: on, with no member", mode="grace",
        members=Members.NOBODY),
    Arm("bystander", "shield: on, for other processes", mode="grace",
        members=Members.OTHERS),
    Arm("observe", "shield: only counting", mode="observe"),
    Arm("eager", "shield: PREEMPT_NONE's IPI", mode="eager"),
    Arm("grace", "shield: a grace after faults", mode="grace"),
    Arm("shield", "shield: as it ships, with mapping ahead", mode="grace",
        settings=Settings.SHIPPED),
    Arm("tuned", "shield: mapping ahead, with your settings", mode="grace",
        settings=Settings.PLANNED),
    Arm("around", "the widest fault-around", widest_fault_around=True),
    Arm("huge-2m", "2 MB huge pages", pages=Pages.HUGE_2M),
    Arm("huge-1g", "1 GB huge pages", pages=Pages.HUGE_1G),
    Arm("huge-grace", "2 MB huge pages and grace", pages=Pages.HUGE_2M,
        mode="grace"),
    Arm("huge-shield", "2 MB huge pages and the shield", pages=Pages.HUGE_2M,
        mode="grace", settings=Settings.SHIPPED),
    Arm("thp", "transparent huge pages", pages=Pages.THP),
    Arm("prewarm", "pg_prewarm first", prewarm=True),
    Arm("prewarm-shield", "pg_prewarm first, and the shield", prewarm=True,
        mode="grace", settings=Settings.SHIPPED),
    Arm("batch", "SCHED_BATCH", batch=True),
    Arm("slice", "a 100 ms time slice", slice_us=LONG_SLICE_US),
    Arm("slice-grace", "a 100 ms time slice and grace", slice_us=LONG_SLICE_US,
        mode="grace"),
    Arm("preload", "a library preloaded into the server", preload=True),
    Arm("other-build", "another PostgreSQL build", other_build=True),
    Arm("prefault", "every page mapped first", prefault=True),
    Arm("rseq", "the rseq slice extension", rseq_slice=True),
    Arm("collapse", "the running server's pool is collapsed to huge pages",
        collapse=True),
    Arm("ipi", "the RFC patch: an IPI for lazy requests", lazy_ipi=True),
)}


class Unavailable(Exception):
    """This boot cannot give an arm. The message says what it needs."""


class Invalid(Exception):
    """A run's result must not be scored. The message says why."""
