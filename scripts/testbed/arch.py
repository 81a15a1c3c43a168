# SPDX-License-Identifier: GPL-2.0
"""What differs between the two architectures."""

from __future__ import annotations

import platform
from dataclasses import dataclass

from shield_ab.cli import Failure


@dataclass(frozen=True)
class Arch:
    debian: str
    machine: str
    kbuild: str
    image: str
    console: str
    board: str
    emulated_cpu: str

    @property
    def cross_prefix(self) -> str:
        return f"{self.machine}-linux-gnu-"

    @property
    def make_flags(self) -> list[str]:
        return [f"ARCH={self.kbuild}", f"CROSS_COMPILE={self.cross_prefix}"]


AMD64 = Arch("amd64", "x86_64", "x86_64", "arch/x86/boot/bzImage", "ttyS0",
             "q35,sata=off,smbus=off,i8042=off",
             # Without rdrand, the first reader of /dev/urandom spins for a
             # second to gather entropy, and starves whatever is being tested.
             "Nehalem,+rdtscp,+pdpe1gb,+rdrand")
ARM64 = Arch("arm64", "aarch64", "arm64", "arch/arm64/boot/Image", "ttyAMA0",
             "virt,gic-version=3", "neoverse-n1")


def native() -> Arch:
    for arch in (AMD64, ARM64):
        if arch.machine == platform.machine():
            return arch
    raise Failure("the test bed needs an x86-64 or arm64 host, not "
                  f"{platform.machine()}")


def foreign() -> Arch:
    return ARM64 if native() is AMD64 else AMD64
