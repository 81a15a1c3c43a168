# SPDX-License-Identifier: GPL-2.0
"""Debian userlands: the guests' disks, and the roots that commands run in.

The builder has the compilers. The toolbox is the full userland of the host's
own architecture, and has the linters, the packaging tools and Debian's QEMU
as well. The demo gets by with the builder and a bare userland.
"""

from __future__ import annotations

import os
import subprocess
from pathlib import Path
from typing import Sequence

from . import cache, host
from .arch import Arch, foreign, native
from .steps import Argv, step

SUITE = "trixie"

BUILDER_PACKAGES = """
    bc bison cpio dpkg-dev e2fsprogs flex gcc kmod libarchive13t64 libc6-dev
    libdw-dev libelf-dev libfdt-dev libglib2.0-dev libjson-c-dev libssl-dev
    make meson ninja-build openssl pahole pkgconf python3-venv rsync xz-utils
    zlib1g-dev
""".split()

BARE_PACKAGES = """
    base-files base-passwd bash busybox-static coreutils dash grep kmod
    libc-bin libjson-c-dev mawk python3 sed util-linux
""".split()

GUEST_PACKAGES = BARE_PACKAGES + """
    diffutils findutils linux-perf make mount nginx perl-base postgresql-17
    procps rt-tests stress-ng wrk
""".split()

TOOLBOX_PACKAGES = GUEST_PACKAGES + """
    bash-completion build-essential dbus debhelper dh-dkms dkms flake8 git
    libdw1t64 libelf1t64 locales mypy openssl pahole promtool python3-docutils
    python3-matplotlib python3-pytest python3-scipy qemu-system-arm
    qemu-system-x86 rpm rsync shellcheck sparse strace systemd systemd-sysv
    udev xz-utils zstd
""".split()

# Python's package would do this as it is installed. A guest takes a minute.
ADD_BYTECODE = """
python3 -m compileall -q -j 0 -s . -p / usr/lib/python3.*
find ./usr/lib -name __pycache__ | tar -rf ../root.tar --owner=0 --group=0 -T -
"""


def _bootstrap(what: str, arch: Arch, variant: str, packages: Sequence[str],
               folder: Path) -> None:
    host.check()
    mirror = os.environ.get("PREEMPT_SHIELD_MIRROR")
    tar = folder / "root.tar"
    step(f"making {what} from Debian {SUITE}", [
        "mmdebstrap", f"--variant={variant}", f"--arch={arch.debian}",
        f"--keyring={host.KEYRING}", "--include=" + ",".join(packages),
        "--skip=check/qemu", "--dpkgopt=force-unsafe-io",
        "--dpkgopt=path-exclude=/usr/share/doc/*",
        "--dpkgopt=path-exclude=/usr/share/locale/*/*",
        SUITE, tar, *([mirror] if mirror else [])])
    (folder / "tree").mkdir()
    step(f"unpacking {what}", ["tar", "-xf", tar, "-C", folder / "tree",
                               "--no-same-owner", "--exclude=./dev/*"])


def builder() -> Path:
    """Return a folder with tree/."""
    other = foreign()
    packages = [*BUILDER_PACKAGES, f"libc6-dev-{other.debian}-cross",
                "gcc-" + other.cross_prefix.rstrip("-").replace("_", "-")]

    def fill(folder: Path) -> None:
        _bootstrap("a root with compilers", native(), "apt", packages, folder)
        (folder / "root.tar").unlink()

    return cache.entry("builder", (SUITE, packages), fill)


def userland(arch: Arch, bare: bool = False) -> Path:
    """Return a folder with tree/ and, with the same files, disk.img."""
    is_toolbox = arch is native() and not bare
    packages = (TOOLBOX_PACKAGES if is_toolbox else
                BARE_PACKAGES if bare else GUEST_PACKAGES)
    kind = "bare" if bare else "full"

    def fill(folder: Path) -> None:
        # Running a foreign package's scripts would take binfmt_misc, which
        # is a setting of the host's kernel. initramfs/init makes up for it.
        _bootstrap(f"a {kind} {arch.debian} userland", arch,
                   "apt" if is_toolbox else "extract", packages, folder)
        if not is_toolbox:
            step("compiling its Python", in_builder(
                ["sh", "-ec", ADD_BYTECODE], cwd=folder / "tree"))
        step("writing its disk image", in_builder([
            "mke2fs", "-q", "-t", "ext4", "-O", "^has_journal", "-d",
            folder / "root.tar", folder / "disk.img", "12G"]))
        (folder / "root.tar").unlink()

    return cache.entry(f"{kind}-{arch.debian}", (SUITE, packages), fill)


def _enter(root: Path, argv: Argv, shares: Sequence[Path], cwd: Path) -> Argv:
    """The project, the cache and the shares keep their paths."""
    host.check()
    # In a pid namespace, all that the command starts ends along with it.
    command: list[str | Path] = [
        "bwrap", "--die-with-parent", "--unshare-pid",
        "--bind", root / "tree", "/", "--proc", "/proc",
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


def in_builder(argv: Argv, shares: Sequence[Path] = (),
               cwd: Path = cache.PROJECT) -> Argv:
    """Wrap a command to run with the builder as its root."""
    return _enter(builder(), argv, shares, cwd)


def in_toolbox(argv: Argv, shares: Sequence[Path] = (),
               cwd: Path = cache.PROJECT) -> Argv:
    """Wrap a command to run with the toolbox as its root."""
    return _enter(userland(native()), argv, shares, cwd)


def builder_output(argv: Argv) -> str:
    return subprocess.run(in_builder(argv), stdout=subprocess.PIPE,
                          text=True, check=False).stdout
