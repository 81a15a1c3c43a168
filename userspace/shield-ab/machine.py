# SPDX-License-Identifier: GPL-2.0
"""Read facts about the running kernel and its processes."""

from __future__ import annotations

import gzip
import json
import os
import platform
import re
from pathlib import Path

from .arms import Pages
from .records import Environment

SCHED = Path("/sys/kernel/debug/sched")
THP = Path("/sys/kernel/mm/transparent_hugepage")
SHIELD = Path("/sys/kernel/preempt_shield")
CGROUPS = Path("/sys/fs/cgroup")

# Memory is "on THP" above this share of what is mapped, as for shieldctl.
THP_SHARE = 0.9


def read(path: Path | str) -> str:
    """Return a file's text, or nothing if it cannot be read."""
    try:
        return Path(path).read_text(errors="replace").strip()
    except OSError:
        return ""


def chosen(path: Path) -> str:
    """Return a setting, which in a list of choices is the bracketed one."""
    text = read(path)
    match = re.search(r"[(\[](.*?)[)\]]", text)
    return match[1] if match else text


def numbers(text: str) -> dict[str, int]:
    """Parse 'name value' and 'Name: value kB' lines."""
    return {name: int(value) for name, value in
            re.findall(r"^([\w.]+)\s*:?\s+(\d+)(?: kB)?$", text, re.M)}


def meminfo_kb(name: str) -> int:
    return numbers(read("/proc/meminfo")).get(name, 0)


def cpu_seconds(cgroup: Path) -> float:
    return numbers(read(cgroup / "cpu.stat"))["usage_usec"] / 1e6


def busy_seconds() -> float:
    """Return the time that all the CPUs have spent on anything since boot."""
    user, nice, system, _idle, _iowait, irq, softirq = map(
        int, read("/proc/stat").split()[1:8])
    return (user + nice + system + irq + softirq) / os.sysconf("SC_CLK_TCK")


def boot_id() -> str:
    return read("/proc/sys/kernel/random/boot_id")


def module_version() -> str | None:
    return read("/sys/module/preempt_shield/version") or None


def kernel_config() -> str:
    try:
        return gzip.decompress(Path("/proc/config.gz").read_bytes()).decode()
    except OSError:
        release = platform.release()
        return (read(f"/boot/config-{release}") or
                read(f"/lib/modules/{release}/build/.config"))


def preempt_mode() -> str:
    mode = chosen(SCHED / "preempt")
    if mode:
        return mode
    config = kernel_config().splitlines()
    if "CONFIG_PREEMPT_DYNAMIC=y" not in config:
        for mode, option in (("lazy", "_LAZY"), ("none", "_NONE"),
                             ("voluntary", "_VOLUNTARY"), ("full", "")):
            if f"CONFIG_PREEMPT{option}=y" in config:
                return mode
    return "unknown"


def feature(name: str) -> bool | None:
    """Return a scheduler feature's state, or None if there is none."""
    words = read(SCHED / "features").split()
    if name in words:
        return True
    return False if f"NO_{name}" in words else None


def _emulated() -> bool | None:
    accel = os.environ.get("PREEMPT_SHIELD_ACCEL")
    if accel:
        return accel == "tcg"
    # QEMU does not tell a guest whether KVM is behind it.
    return None if read("/sys/class/dmi/id/sys_vendor") == "QEMU" else False


def environment() -> Environment:
    hz = re.search(r"^CONFIG_HZ=(\d+)", kernel_config(), re.M)
    model = re.search(r"^(?:model name|CPU part)\s*: (.*)",
                      read("/proc/cpuinfo"), re.M)
    return {
        "kernel": platform.release(), "kernel_build": platform.version(),
        "cmdline": read("/proc/cmdline"), "arch": platform.machine(),
        "hz": int(hz[1]) if hz else None,
        "page_size": os.sysconf("SC_PAGE_SIZE"),
        "thp_enabled": chosen(THP / "enabled"),
        "thp_shmem_enabled": chosen(THP / "shmem_enabled"),
        "cpus": os.cpu_count(), "cpu_model": model[1] if model else None,
        "product": read("/sys/class/dmi/id/product_name"),
        "memory_mb": meminfo_kb("MemTotal") // 1024, "emulated": _emulated(),
        "lockstep": json.loads(os.environ.get("PREEMPT_SHIELD_LOCKSTEP",
                                              "null")),
        "preempt": preempt_mode(), "hrtick": feature("HRTICK"),
        "module": module_version(),
        "boot_id": boot_id(),
    }


def largest_shared(pid: int) -> dict[str, int]:
    """Return that mapping's numbers in smaps, and its address as Start."""
    blocks = re.split(r"^(?=[0-9a-f]+-[0-9a-f]+ )",
                      read(f"/proc/{pid}/smaps"), flags=re.M)
    shared = [{"Start": int(block.partition("-")[0], 16), **numbers(block)}
              for block in blocks if re.match(r"\S+ ...s ", block)]
    return max(shared, key=lambda fields: fields["Size"], default={})


def shared_pages(pid: int) -> Pages | None:
    """Say what backs a process's largest shared mapping, if an arm has it."""
    largest = largest_shared(pid)
    page_kb = largest.get("KernelPageSize", 0)
    if page_kb * 1024 > os.sysconf("SC_PAGE_SIZE"):
        return next((one for one in Pages if one.reserved_kb == page_kb), None)
    if largest.get("ShmemPmdMapped", 0) > THP_SHARE * largest.get("Rss", 0):
        return Pages.THP
    return Pages.SMALL
