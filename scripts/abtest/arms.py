# SPDX-License-Identifier: GPL-2.0
"""Every arm that a run can compare."""

from __future__ import annotations

from dataclasses import dataclass

CLOCKSWEEP = "clocksweep"
POSTGRESQL = "postgresql"
LONG_SLICE_US = 100_000


@dataclass(frozen=True)
class Arm:
    name: str
    about: str
    preempt: str = "lazy"
    shield: str = "off"
    member: bool = True  # False: the shield is on, for somebody else
    pages: str = "small"
    remedy: str = ""
    only_for: str = ""
    skip_fault: bool = False  # the RFC patch's scheduler feature

    @property
    def needs_module(self) -> bool:
        return self.shield != "off" or self.remedy == "idle"


ARMS = {arm.name: arm for arm in (
    Arm("lazy", "Linux 7.0's default"),
    Arm("lazy-aa", "the same again: shows the noise"),
    Arm("full", "full preemption", preempt="full"),
    Arm("none", "PREEMPT_NONE, as before 7.0", preempt="none"),
    Arm("off", "shield: a member, but switched off", remedy="idle"),
    Arm("idle", "shield: on, with no member", shield="grace", member=False,
        remedy="idle"),
    Arm("bystander", "shield: on, for other processes", shield="grace",
        member=False),
    Arm("observe", "shield: only counting", shield="observe"),
    Arm("eager", "shield: PREEMPT_NONE's IPI", shield="eager"),
    Arm("grace", "shield: a grace after faults", shield="grace"),
    Arm("huge-2m", "2 MB huge pages", pages="2m"),
    Arm("huge-1g", "1 GB huge pages", pages="1g"),
    Arm("huge-grace", "2 MB huge pages and grace", pages="2m", shield="grace"),
    Arm("thp", "transparent huge pages", pages="thp"),
    Arm("prewarm", "pg_prewarm first", remedy="prewarm", only_for=POSTGRESQL),
    Arm("batch", "SCHED_BATCH", remedy="batch"),
    Arm("slice", "a 100 ms time slice", remedy="slice"),
    Arm("slice-grace", "a 100 ms time slice and grace", remedy="slice",
        shield="grace"),
    Arm("preload", "a library preloaded into the server", remedy="preload",
        only_for=POSTGRESQL),
    Arm("other-build", "another PostgreSQL build", remedy="other-build",
        only_for=POSTGRESQL),
    Arm("prefault", "every page mapped first", remedy="prefault",
        only_for=CLOCKSWEEP),
    Arm("rseq", "the rseq slice extension", remedy="rseq",
        only_for=CLOCKSWEEP),
    Arm("rfc", "the RFC patch", skip_fault=True),
)}


class Unavailable(Exception):
    """This boot cannot give an arm. The message says what it needs."""


class Invalid(Exception):
    """A run's result must not be scored. The message says why."""
