# SPDX-License-Identifier: GPL-2.0
"""Put the kernel in an arm's state, and check afterwards that it was."""

from __future__ import annotations

import math
import os
from pathlib import Path

from .. import journal, machine
from ..arms import (LAZY_IPI, POSTGRESQL, Arm, Invalid, Members, Pages,
                    Settings, Unavailable)
from ..cli import VERSION
from ..machine import SCHED, SHIELD, THP
from ..module_settings import SETTINGS
from ..plan import Plan

CGROUP = "preempt_shield-ab"
TAKE_OVER = "PREEMPT_SHIELD_TAKE_OVER"
FAULT_AROUND = Path("/sys/kernel/debug/fault_around_bytes")
RSEQ_SLICE = Path("/sys/kernel/debug/rseq/slice_ext_nsec")


def _huge_pool(pages: Pages) -> Path:
    return Path(f"/sys/kernel/mm/hugepages/hugepages-{pages.reserved_kb}kB")


def check_available(arm: Arm) -> None:
    """Raise Unavailable for what can be told without changing anything."""
    offered = machine.read(SCHED / "preempt") or machine.preempt_mode()
    if arm.preempt not in offered:
        raise Unavailable(
            "needs the reference kernel: see 'make reference-kernel'"
            if arm.preempt == "none" else
            f"needs preempt={arm.preempt}, and this kernel offers {offered} "
            "(is debugfs mounted and not locked down?)")
    if arm.needs_module and not SHIELD.exists():
        raise Unavailable("needs the module: modprobe preempt_shield, or "
                          "insmod preempt_shield.ko")
    if arm.needs_module and machine.module_version() != VERSION:
        raise Unavailable(f"needs version {VERSION} of the module, and "
                          f"{machine.module_version()} is loaded: run "
                          "'shieldctl reload'")
    if arm.widest_fault_around and not machine.read(FAULT_AROUND):
        raise Unavailable("needs debugfs, mounted and not locked down")
    if arm.lazy_ipi and machine.feature(LAZY_IPI) is None:
        raise Unavailable("needs a kernel with the RFC patch")
    if arm.rseq_slice and not RSEQ_SLICE.exists():
        raise Unavailable("needs CONFIG_RSEQ_SLICE_EXTENSION, on x86")
    if (arm.pages is Pages.THP or arm.collapse) and not THP.exists():
        raise Unavailable("needs CONFIG_TRANSPARENT_HUGEPAGE")
    if arm.pages is Pages.THP and os.sysconf("SC_PAGE_SIZE") >= 65536:
        raise Unavailable("needs a kernel with pages smaller than 64 kB")
    if arm.pages.reserved_kb and not _huge_pool(arm.pages).exists():
        raise Unavailable("needs pages of that size: boot with "
                          f"hugepagesz={arm.pages.value.upper()}")


def _reserve_huge_pages(pages: Pages, size_mb: int) -> None:
    pool, size_kb = _huge_pool(pages), pages.reserved_kb
    needed = math.ceil(size_mb * 1024 / size_kb)

    def count(name: str) -> int:
        return int(machine.read(pool / f"{name}_hugepages"))

    def missing() -> int:
        return needed - count("free") + count("resv")

    if missing() > 0:
        try:
            journal.put(pool / "nr_hugepages", str(count("nr") + missing()))
        except OSError:
            pass  # reported below
    if missing() > 0:
        raise Unavailable(f"needs {needed} free huge pages: boot with "
                          f"hugepagesz={pages.value.upper()} "
                          f"hugepages={needed}")


def _settings(arm: Arm, plan: Plan) -> dict[str, int]:
    values = {name: setting.default if arm.settings is Settings.SHIPPED
              else getattr(plan, name) for name, setting in SETTINGS.items()}
    if not arm.maps_ahead:
        values["ahead_kb"] = 0
    return values


def _spare_other_members(wanted: dict[str, str]) -> None:
    """All members share the mode and the settings."""
    status = machine.numbers(machine.read(SHIELD / "status"))
    others = (status["processes"] + status["cgroups"] -
              status["stale_cgroups"])
    changes = [f"{name}={value}" for name, value in wanted.items()
               if machine.chosen(SHIELD / name) != value]
    if others and changes and os.environ.get(TAKE_OVER, "") in ("", "0"):
        raise Unavailable(
            f"needs the module to itself, as it would set {' '.join(changes)} "
            "for the members that 'shieldctl status' lists: remove them, or "
            f"set {TAKE_OVER}=1")


def _set_shield(arm: Arm, plan: Plan) -> None:
    wanted = {name: str(value) for name, value in
              {"mode": arm.mode, **_settings(arm, plan)}.items()}
    _spare_other_members(wanted)
    for name, value in wanted.items():
        journal.put(SHIELD / name, value)


def add_members(arm: Arm) -> None:
    """Call after apply(). The module does nothing until then."""
    if not arm.needs_module or arm.members is Members.NOBODY:
        return
    if arm.members is Members.SERVER:
        member = CGROUP
    else:
        member = journal.make_cgroup(CGROUP + "-others").name
    journal.put(SHIELD / "cgroups", f"/{member}", undo=f"-/{member}")


def apply(arm: Arm, plan: Plan, shared_mb: int) -> Path:
    """Call in journal.scope(). Return the cgroup for the server."""
    if machine.preempt_mode() != arm.preempt:
        journal.put(SCHED / "preempt", arm.preempt)
    if plan.hrtick != "as-booted":
        journal.put_feature("HRTICK", plan.hrtick == "on")
    journal.put_feature(LAZY_IPI, arm.lazy_ipi)
    if THP.exists():
        journal.put(THP / "shmem_enabled",
                    "always" if arm.pages is Pages.THP else "never")
        if (plan.workload, plan.setup) == (POSTGRESQL, "aws"):
            for knob in (THP / "enabled", *THP.glob("hugepages-*/enabled")):
                journal.put(knob, "never")
    if arm.pages.reserved_kb:
        _reserve_huge_pages(arm.pages, shared_mb)
    if arm.widest_fault_around:  # all that one page table maps
        journal.put(FAULT_AROUND, str(os.sysconf("SC_PAGE_SIZE") ** 2 // 8))
    if arm.rseq_slice:
        journal.put(RSEQ_SLICE, "50000")  # the most that it allows
    cgroup = journal.make_cgroup(CGROUP)
    if arm.needs_module:
        _set_shield(arm, plan)
    return cgroup


def shield_counters() -> dict[str, int]:
    return machine.numbers(machine.read(SHIELD / "stats"))


def shield_growth(before: dict[str, int]) -> dict[str, int]:
    return {name: value - before.get(name, 0)
            for name, value in shield_counters().items()
            if name != "delay_max_ns"}  # a maximum, which cannot be subtracted


def verify(arm: Arm, plan: Plan, counted: dict[str, int]) -> None:
    """Raise Invalid unless the arm held to the end of the run."""
    if machine.preempt_mode() != arm.preempt:
        raise Invalid(f"the preemption mode was {machine.preempt_mode()}")
    if plan.hrtick != "as-booted" and (
            bool(machine.feature("HRTICK")) != (plan.hrtick == "on")):
        raise Invalid(f"HRTICK was not {plan.hrtick}")
    if bool(machine.feature(LAZY_IPI)) != arm.lazy_ipi:
        raise Invalid(f"{LAZY_IPI} was not as the arm needs it")

    if arm.shields_server:
        status = machine.read(SHIELD / "status").splitlines()
        if not ({"state active", f"mode {arm.mode}"} <= set(status) and
                f"/{CGROUP}" in machine.read(SHIELD / "cgroups").split()):
            raise Invalid("the shield was not active: " + ", ".join(status))
    elif counted.get("granted") or counted.get("kicked"):
        raise Invalid("the shield acted in an arm that is to go without it")
    if counted.get("ahead_requests") and not arm.maps_ahead:
        raise Invalid("pages were mapped ahead in an arm that is to go "
                      "without that")
