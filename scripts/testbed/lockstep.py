# SPDX-License-Identifier: GPL-2.0
"""The simulated machine: its parameters, and the patched QEMU that runs it.

Documentation/simulator.rst describes the model.
"""

from __future__ import annotations

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from shield_ab.cli import Failure

from . import archive, cache, roots
from .steps import step

PATCH = Path(__file__).parent / "patches/qemu-lockstep.patch"
PROGRAM = "qemu-system-aarch64"

MAX_CPUS = 96
LONGEST_NS = 50_000  # the patch's limit on each parameter

CONFIGURE = """
    --target-list=aarch64-softmmu --without-default-features
    --without-default-devices --with-devices-aarch64=lockstep --enable-tcg
    --enable-fdt=system --enable-virtfs --enable-attr --disable-download
    --disable-install-blobs --disable-docs --disable-tools --disable-debug-info
    --disable-werror --disable-qom-cast-debug --disable-stack-protector
    --disable-pie --extra-ldflags=-no-pie --extra-cflags=-fcf-protection=none
""".split()


@dataclass(frozen=True)
class Model:
    """Simulated nanoseconds for a turn, a contended line and an isb."""

    turn_ns: int = 1000
    line_ns: int = 8
    isb_ns: int = 13
    kernel_line_ns: int = 0

    @property
    def icount_option(self) -> str:
        return (f"shift=0,sleep=off,turn={self.turn_ns},line={self.line_ns},"
                f"isb={self.isb_ns},kline={self.kernel_line_ns}")


def _unpack_source(work: Path) -> None:
    suite = archive.Archive(work / "apt", [("deb-src", roots.SUITE)])
    versions = suite.source_versions("qemu", "1:10.0")
    if not versions:
        raise Failure(f"Debian {roots.SUITE} no longer has the source of QEMU "
                      f"10.0, which {PATCH.name} is written for")
    suite.fetch_source("qemu", versions[-1], work)
    step("unpacking it", roots.in_builder(
        ["dpkg-source", "--extract", next(work.glob("*.dsc")), "source"],
        cwd=work))


def qemu() -> Path:
    """Return the patched QEMU, building it if need be."""
    def fill(folder: Path) -> None:
        work = folder / "work"
        objects = work / "objects"
        objects.mkdir(parents=True)
        _unpack_source(work)
        step(f"applying {PATCH.name}", roots.in_builder(
            ["patch", "-p1", "-f", "-i", PATCH], cwd=work / "source"))
        step("configuring QEMU", roots.in_builder(
            ["../source/configure", *CONFIGURE], cwd=objects))
        step("building the lock-step QEMU (3 minutes on 2 cores)",
             roots.in_builder(["ninja", f"-j{os.cpu_count()}", PROGRAM],
                              cwd=objects))
        shutil.copy(objects / PROGRAM, folder)
        shutil.rmtree(work)

    return cache.entry("qemu-lockstep", (PATCH.read_text(), CONFIGURE),
                       fill) / PROGRAM
