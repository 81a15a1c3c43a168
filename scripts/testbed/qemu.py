# SPDX-License-Identifier: GPL-2.0
"""QEMU's command line."""

from __future__ import annotations

from pathlib import Path
from typing import Sequence

from . import cache, lockstep
from .kernels import Kernel

PORTS = ("stdout", "stderr", "status")

KERNEL_OPTIONS = ("loglevel=5 panic=-1 panic_on_warn=1 oops=panic "
                  "mitigations=off tsc=reliable no_timer_check "
                  "cryptomgr.notests=1 printk.time=1")


def _quote(path: Path) -> str:
    return str(path).replace(",", ",,")


def _engine(machine: str, accel: str, icount: bool,
            model: lockstep.Model | None) -> list[str]:
    """Return the program, and how it is to execute the guest."""
    if model:
        # Without ioeventfd a request reaches its device inside the guest's
        # turn, and without the host's clock the RTC keeps simulated time.
        return [str(lockstep.qemu()), "-accel", "tcg",
                "-icount", model.icount_option, "-rtc", "clock=vm",
                "-global", "virtio-blk-pci.ioeventfd=off",
                "-global", "virtio-9p-pci.ioeventfd=off",
                "-global", "virtio-serial-pci.ioeventfd=off"]
    program = f"qemu-system-{machine}"
    if icount:
        # One instruction is one nanosecond, and idle time is skipped.
        return [program, "-accel", "tcg", "-icount", "shift=0,sleep=off"]
    return [program, "-accel", "kvm" if accel == "kvm" else "tcg,thread=multi"]


def command(kernel: Kernel, disk: Path, run: Path, shares: Sequence[Path], *,
            accel: str, cpus: int, sockets: int, memory_mb: int, icount: bool,
            model: lockstep.Model | None, append: str) -> list[str]:
    arch = kernel.arch
    argv = [
        "env", f"TMPDIR={run}", *_engine(arch.machine, accel, icount, model),
        "-nodefaults", "-no-user-config", "-no-reboot", "-display", "none",
        "-machine", arch.board, "-m", str(memory_mb),
        "-cpu", "host" if accel == "kvm" else arch.emulated_cpu,
        "-smp", f"{cpus},sockets={sockets},cores={cpus // sockets}",
        "-kernel", str(kernel.folder() / "image"),
        "-initrd", str(run / "initrd"),
        "-append", f"console={arch.console} {KERNEL_OPTIONS} {append}",
        "-drive", f"file={_quote(disk)},format=raw,if=none,id=root,"
                  "snapshot=on,cache=unsafe",
        "-device", "virtio-blk-pci,drive=root,num-queues=1",
        "-chardev", f"file,id=console,path={_quote(run / 'console')}",
        "-serial", "chardev:console", "-device", "virtio-serial-pci"]
    for number, port in enumerate(PORTS, 1):
        argv += ["-chardev", f"file,id={port},path={_quote(run / port)}",
                 "-device", f"virtserialport,chardev={port},nr={number}"]
    for number, share in enumerate(shares):
        argv += ["-fsdev", f"local,id=fs{number},path={_quote(share)},"
                 "security_model=none,multidevs=remap" +
                 (",readonly=on" if share == cache.top() else ""),
                 "-device",
                 f"virtio-9p-pci,fsdev=fs{number},mount_tag=share{number}"]
    return argv
