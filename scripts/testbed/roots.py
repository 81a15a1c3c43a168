# SPDX-License-Identifier: GPL-2.0
"""Debian userlands: the guests' disks, and the toolbox that builds all."""

from __future__ import annotations

import os
import shutil
import subprocess
from pathlib import Path
from typing import Sequence

from shield_ab.cli import Failure

from . import cache
from .arch import Arch, foreign, native
from .steps import Argv, say, step

SUITE = "trixie"

HOST_PACKAGES = {"mmdebstrap": "mmdebstrap", "bwrap": "bubblewrap"}
KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")

GUEST_PACKAGES = """
    bash busybox-static coreutils dash diffutils findutils grep kmod libc-bin
    libc6-dev libjson-c-dev linux-perf make mawk mount nginx perl-base
    postgresql-17 procps python3 rt-tests sed stress-ng util-linux wrk
    base-files base-passwd
""".split()

TOOLBOX_PACKAGES = """
    bash-completion bc bison build-essential clang cpio dbus debhelper dh-dkms
    dkms e2fsprogs flake8 flex git libarchive13t64 libdw-dev libelf-dev
    libfdt-dev libglib2.0-dev libssl-dev lld llvm locales meson mypy
    ninja-build openssl pahole pkgconf promtool python3-docutils
    python3-matplotlib python3-pytest python3-scipy python3-venv
    qemu-system-arm qemu-system-x86 rpm rsync shellcheck sparse strace systemd
    systemd-sysv udev xz-utils zlib1g-dev zstd
""".split()


def _install_host_packages() -> None:
    missing = [package for program, package in HOST_PACKAGES.items()
               if not shutil.which(program)]
    if not KEYRING.exists():
        missing.append("debian-archive-keyring")
    if not missing:
        return
    names = " ".join(missing)
    if not shutil.which("apt-get"):
        raise Failure(f"this host has no apt-get: install apt and {names}, "
                      "or use a Debian or Ubuntu host")
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    if sudo and not shutil.which("sudo"):
        raise Failure(f"as root, run: apt-get install {names}")
    say(f"about to install on this host, with apt-get: {names}")
    step("updating apt's lists", [*sudo, "apt-get", "update"])
    step(f"installing {names}", [*sudo, "apt-get", "install", "-y", *missing])


def _bootstrap(arch: Arch, variant: str, packages: Sequence[str],
               folder: Path) -> None:
    _install_host_packages()
    mirror = os.environ.get("PREEMPT_SHIELD_MIRROR")
    tar = folder / "root.tar"
    step(f"making a Debian {SUITE} {arch.debian} userland", [
        "mmdebstrap", f"--variant={variant}", f"--arch={arch.debian}",
        f"--keyring={KEYRING}", "--include=" + ",".join(packages),
        "--skip=check/qemu", "--dpkgopt=path-exclude=/usr/share/doc/*",
        "--dpkgopt=path-exclude=/usr/share/locale/*/*",
        SUITE, tar, *([mirror] if mirror else [])])
    (folder / "tree").mkdir()
    step("unpacking it", ["tar", "-xf", tar, "-C", folder / "tree",
                          "--no-same-owner", "--exclude=./dev/*"])


def _make_disk(folder: Path, toolbox: Path) -> None:
    step("writing its disk image", _enter(toolbox, [
        "mke2fs", "-q", "-t", "ext4", "-O", "^has_journal", "-d",
        folder / "root.tar", folder / "disk.img", "12G"], [], cache.top()))
    (folder / "root.tar").unlink()


def userland(arch: Arch) -> Path:
    """Return a folder with tree/ and, with the same files, disk.img."""
    if arch is native():
        other = foreign()
        packages = GUEST_PACKAGES + TOOLBOX_PACKAGES + [
            "gcc-" + other.cross_prefix.rstrip("-").replace("_", "-"),
            f"libc6-dev-{other.debian}-cross"]
        variant = "apt"
    else:
        # Running a foreign package's scripts would take binfmt_misc, which
        # is a setting of the host's kernel. initramfs/init makes up for it.
        packages, variant = GUEST_PACKAGES, "extract"

    def fill(folder: Path) -> None:
        _bootstrap(arch, variant, packages, folder)
        tools = folder if arch is native() else userland(native())
        _make_disk(folder, tools / "tree")

    return cache.entry(f"root-{arch.debian}", (SUITE, packages), fill)


def _enter(tree: Path, argv: Argv, shares: Sequence[Path], cwd: Path) -> Argv:
    if not shutil.which("bwrap"):
        _install_host_packages()
    command: list[str | Path] = [
        "bwrap", "--die-with-parent", "--bind", tree, "/", "--proc", "/proc",
        "--dev", "/dev", "--dev-bind-try", "/dev/kvm", "/dev/kvm",
        "--tmpfs", "/tmp", "--ro-bind", "/sys", "/sys",
        "--ro-bind-try", "/etc/resolv.conf", "/etc/resolv.conf",
        "--ro-bind-try", "/etc/hosts", "/etc/hosts",
        "--setenv", "PATH", "/usr/sbin:/usr/bin", "--setenv", "HOME", "/tmp",
        "--setenv", "LC_ALL", "C.UTF-8", "--chdir", cwd]
    for name in ("MAKEFLAGS", "MAKELEVEL", "MFLAGS", "O", "KDIR", "TMPDIR"):
        command += ["--unsetenv", name]
    if os.geteuid():  # initdb wants to know its user
        command += ["--ro-bind", "/etc/passwd", "/etc/passwd"]
    for share in (cache.top(), cache.PROJECT, *shares):
        command += ["--bind", share, share]
    return [*command, "--", *argv]


def in_toolbox(argv: Argv, shares: Sequence[Path] = (),
               cwd: Path = cache.PROJECT) -> Argv:
    """Wrap a command to run with the toolbox as its root.

    The project, the cache and the shares keep their paths.
    """
    return _enter(userland(native()) / "tree", argv, shares, cwd)


def toolbox_output(argv: Argv) -> str:
    return subprocess.run(in_toolbox(argv), stdout=subprocess.PIPE,
                          text=True, check=False).stdout
