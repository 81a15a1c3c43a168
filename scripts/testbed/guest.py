# SPDX-License-Identifier: GPL-2.0
"""Run one command in a guest, and judge how the guest fared."""

from __future__ import annotations

import json
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import BinaryIO, Sequence

from shield_ab.cli import Failure

from . import cache, products, qemu, roots, sources
from .arch import AMD64, native
from .kernels import Kernel
from .lockstep import Model
from .steps import say, started, step

# Shell code with which a guest loads the module.
LOAD = 'insmod "$PREEMPT_SHIELD_KO"'

INITRAMFS = Path(__file__).parent / "initramfs"
STALE_INT3 = Path(__file__).parent / "stale_int3"

KERNEL_TROUBLE = re.compile(
    r"^\[[ \d.]+\] (WARNING: |BUG: |Oops|Kernel panic|UBSAN: |kmemleak: .*leak"
    r"|unreferenced object|INFO: task .* blocked|rcu: INFO: |watchdog: BUG)",
    re.M)
KVM_TRIAL_SECONDS = 15
# A slow x86 guest can die of an interrupt that comes while this runs, which is
# long before the job or any module of ours.
EARLY_BOOT_RACE = " setup_IO_APIC+"


@dataclass(frozen=True)
class Guest:
    kernel: Kernel
    cpus: int = 2
    sockets: int = 1
    memory_mb: int = 4096
    icount: bool = False
    lockstep: Model | None = None
    systemd: bool = False
    bare: bool = False  # with shield-ab and clocksweep, and little else
    shares: Sequence[Path] = ()
    append: str = ""
    timeout: float = 3600
    module: Path | None = None
    env: dict[str, str] = field(default_factory=dict)

    def userland(self) -> Path:
        return roots.userland(self.kernel.arch, self.bare)


def _environment(guest: Guest, accel: str) -> dict[str, str]:
    build = products.programs(guest.kernel.arch, guest.bare)
    # This spares a guest the seconds that it takes at each start.
    step("compiling shield-ab", roots.in_builder(
        ["python3", "-m", "compileall", "-q", "userspace/shield-ab"]),
        quiet=True)
    env = {
        "PATH": f"{build}/bin:{cache.PROJECT}/scripts:/usr/local/sbin:"
                "/usr/local/bin:/usr/sbin:/usr/bin:/usr/lib/postgresql/17/bin",
        "HOME": "/root", "LANG": "C.UTF-8", "PYTHONDONTWRITEBYTECODE": "1",
        "PS_BUILD": str(build), "PREEMPT_SHIELD_ACCEL": accel,
        "PREEMPT_SHIELD_ICOUNT": "1" if guest.icount else "",
        "PREEMPT_SHIELD_DISRUPTIVE": "1",
    }
    if not guest.bare:
        env["KSRC"] = str(sources.tree("7.0"))
    if guest.lockstep:
        env["PREEMPT_SHIELD_LOCKSTEP"] = json.dumps(asdict(guest.lockstep))
    if guest.kernel.takes_module:
        env["PREEMPT_SHIELD_KO"] = str(guest.module or
                                       products.module(guest.kernel))
    if "PREEMPT_SHIELD_SEED" in os.environ:
        env["PREEMPT_SHIELD_SEED"] = os.environ["PREEMPT_SHIELD_SEED"]
    return {**env, **guest.env}


def _write_initramfs(guest: Guest, shares: Sequence[Path], job: str,
                     run: Path) -> None:
    tree, kernel = run / "initramfs", guest.kernel.folder()
    shutil.copytree(INITRAMFS, tree)
    shutil.copy(guest.userland() / "tree/usr/bin/busybox", tree)
    if (kernel / "boot-modules").exists():
        shutil.copytree(kernel / "boot-modules", tree / "modules")
    (tree / "job").write_text(job, errors="surrogateescape")
    (tree / "settings").write_text(
        f"systemd={'yes' if guest.systemd else ''}\n"
        f"headers={shlex.quote(str(kernel / 'build'))}\n"
        f"cache={shlex.quote(str(cache.top()))}\n"
        f"set -- {shlex.join(map(str, shares))}\n")
    step("packing the initramfs", roots.in_builder(
        ["sh", "-c", "find . | cpio -o -H newc -R 0:0 > ../initrd"], cwd=tree),
        quiet=True)


def _relay(child: subprocess.Popen[bytes], run: Path, timeout: float,
           sinks: Sequence[BinaryIO]) -> bool:
    """Copy the guest's output until it stops. Return whether it did."""
    deadline = time.monotonic() + timeout
    with open(run / "stdout", "rb") as out, open(run / "stderr", "rb") as err:
        while True:
            ended = child.poll() is not None
            for port, sink in zip((out, err), sinks):
                sink.write(port.read())
                sink.flush()
            if ended or (timeout and time.monotonic() > deadline):
                return ended
            time.sleep(0.1)


def _verdict(run: Path, ended: bool, timeout: float) -> int:
    console = (run / "console").read_text(errors="replace")
    status = re.fullmatch(r"exit (\d+)\n", (run / "status").read_text())
    trouble = KERNEL_TROUBLE.search(console)
    if trouble:
        raise Failure("the guest's kernel reported a problem:\n" +
                      console[trouble.start():][:12000])
    if status and ended:
        return int(status[1])
    cause = ("stopped before the command had finished" if ended else
             f"was still running after {timeout:g} s (see --timeout)")
    raise Failure(f"the guest {cause}:\n{console[-3000:]}"
                  f"{(run / 'qemu').read_text(errors='replace')}")


def _boot(guest: Guest, accel: str, job: str,
          sinks: Sequence[BinaryIO]) -> int:
    own = sources.users_tree()
    # Sorted, so that a folder is mounted before those inside it.
    shares = sorted({cache.top(), cache.PROJECT, *guest.shares,
                     *([own] if own else [])})
    with tempfile.TemporaryDirectory(prefix="run-", dir=cache.top()) as name:
        run = Path(name)
        _write_initramfs(guest, shares, job, run)
        for port in ("console", *qemu.PORTS):
            (run / port).touch()
        command = qemu.command(
            guest.kernel, guest.userland() / "disk.img", run, shares,
            accel=accel, cpus=guest.cpus, sockets=guest.sockets,
            memory_mb=guest.memory_mb, icount=guest.icount,
            model=guest.lockstep, append=guest.append)
        in_root = roots.in_builder if guest.lockstep else roots.in_toolbox
        with open(run / "qemu", "wb") as log, started(
                in_root(command, shares), log) as child:
            ended = _relay(child, run, guest.timeout, sinks)
        return _verdict(run, ended, guest.timeout)


def _accelerator(guest: Guest) -> str:
    """Choose KVM only if a guest has been seen to boot on it."""
    wanted = os.environ.get("PREEMPT_SHIELD_ACCEL", "")
    if wanted not in ("", "kvm", "tcg"):
        raise Failure(f"PREEMPT_SHIELD_ACCEL={wanted}: use kvm or tcg")
    if guest.icount or guest.lockstep or guest.kernel.arch is not native():
        return "tcg"
    if wanted or not os.access("/dev/kvm", os.R_OK | os.W_OK):
        return wanted or "tcg"

    def fill(folder: Path) -> None:
        say("trying whether a guest boots on KVM")
        trial = replace(guest, timeout=KVM_TRIAL_SECONDS, systemd=False,
                        append="", cpus=2)
        try:
            _boot(trial, "kvm", "true\n", [sys.stderr.buffer] * 2)
            (folder / "works").touch()
        except Failure:
            say("it does not: guests will be emulated")

    found = cache.entry("kvm", (platform.node(), platform.release()), fill)
    return "kvm" if (found / "works").exists() else "tcg"


def run(guest: Guest, command: Sequence[str],
        stdout: BinaryIO | None = None, stderr: BinaryIO | None = None) -> int:
    """Return the command's exit status, or raise Failure."""
    kernel, release = guest.kernel, guest.kernel.release()
    accel = _accelerator(guest)
    job = "".join(f"export {name}={shlex.quote(value)}\n"
                  for name, value in _environment(guest, accel).items())
    if accel == "tcg" and kernel.arch is AMD64 and kernel.takes_module:
        workaround = products.module(kernel, STALE_INT3)
        job += f"insmod {shlex.quote(str(workaround))}\n"
    if guest.lockstep:  # Its kernel may have no RTC, and start in 1970.
        job += f"date -s @{time.time():.0f} >/dev/null\n"
    job += f"cd {shlex.quote(str(cache.PROJECT))}\n"
    job += f"exec {shlex.join(command)}\n"
    how = ("simulated in lock-step" if guest.lockstep else
           "KVM" if accel == "kvm" else "emulated")
    say(f"booting {guest.kernel.name} (Linux {release}, "
        f"{guest.kernel.arch.machine}) on {guest.cpus} vCPU, {how}")
    sinks = [stdout or sys.stdout.buffer, stderr or sys.stderr.buffer]
    try:
        return _boot(guest, accel, job, sinks)
    except Failure as failure:
        if EARLY_BOOT_RACE not in str(failure):
            raise
    say("the kernel died while it set up its interrupts: booting again")
    return _boot(guest, accel, job, sinks)
