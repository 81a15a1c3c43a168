# SPDX-License-Identifier: GPL-2.0
"""The kernels that a guest can boot."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from . import built, stock
from .arch import AMD64, ARM64, Arch

PATCHES = Path(__file__).parent / "patches"
IPI_PATCH = PATCHES / "lazy-ipi.patch"
SHMEM_PATCH = PATCHES / "shmem-align.patch"


@dataclass(frozen=True)
class Kernel:
    name: str
    about: str
    arch: Arch
    series: str
    changes: tuple[Path, ...] = ()  # none: Debian's binary
    fragments: tuple[str, ...] = ()
    flavour: str = ""  # of that binary, if not the usual one

    def folder(self) -> Path:
        """Fetch or build it if need be."""
        if not self.changes:
            return stock.kernel(self.name, self.arch, self.series,
                                self.flavour or self.arch.debian)
        return built.kernel(self.name, self.arch, self.series, self.fragments,
                            self.changes)

    def release(self) -> str:
        header = self.folder() / "build/include/generated/utsrelease.h"
        return header.read_text().split('"')[1]

    @property
    def takes_module(self) -> bool:
        return self.series.startswith("7")


_NONE = (built.DYNAMIC_NONE,)

KERNELS = {kernel.name: kernel for kernel in (
    Kernel("stock", "Debian's newest 7.x binary", AMD64, "7"),
    Kernel("stock-arm64", "the same for arm64", ARM64, "7"),
    Kernel("stock-16k-arm64", "the same with 16K pages", ARM64, "7",
           flavour="arm64-16k"),
    Kernel("6.12", "Debian's 6.12 binary, which the module does not support",
           AMD64, "6.12"),
    Kernel("7.0-debug", "7.0.y from source, with lockdep, KASAN and kmemleak",
           AMD64, "7.0", _NONE, ("debug",)),
    Kernel("7.0-arm64", "7.0.y from source, to compare with PREEMPT_NONE",
           ARM64, "7.0", _NONE),
    Kernel("rfc-arm64", "the newest 7.x source with the RFC patches",
           ARM64, "7", (*_NONE, IPI_PATCH, SHMEM_PATCH)),
)}
