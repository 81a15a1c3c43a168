# SPDX-License-Identifier: GPL-2.0
"""An unmodified PostgreSQL with the lock that AWS reported on.

On arm64 a waiter used to swap the lock word at every try. Current minor
releases read it first. Debian 12's 15.18 is from before that change.
"""

from __future__ import annotations

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from shield_ab.cli import Failure

from . import archive, cache, roots
from .arch import Arch
from .steps import step

SUITE = "bookworm"
VERSION = "15.18"
OWN_BUILD = "PREEMPT_SHIELD_OLD_POSTGRESQL"

PROGRAMS = ("postgresql-15", "postgresql-client-15")
# What they link to that a Debian 13 userland lacks.
LIBRARIES = """
    libffi8 libgmp10 libgnutls30 libhogweed6 libicu72 libidn2-0 libldap-2.5-0
    libnettle8 libp11-kit0 libtasn1-6 libunistring2
""".split()


@dataclass(frozen=True)
class Build:
    """An installation, which works wherever its prefix is moved."""

    prefix: Path
    bin: str = "bin"
    libraries: str = "lib"  # for LD_LIBRARY_PATH


def users_build() -> Build | None:
    """Return the installation for arm64 that the user has named, if any."""
    prefix = os.environ.get(OWN_BUILD)
    if not prefix:
        return None
    if not Path(prefix, "bin/postgres").exists():
        raise Failure(f"{OWN_BUILD}={prefix} has no bin/postgres")
    return Build(Path(prefix).resolve())


def debians_build(arch: Arch) -> Build:
    def fill(folder: Path) -> None:
        debs = folder / "debs"
        suite = archive.Archive(debs / "apt", [("deb", SUITE)])
        versions = suite.package_versions(f"{PROGRAMS[0]}:{arch.debian}",
                                          VERSION)
        if not versions:
            raise Failure(
                f"Debian's archive no longer has PostgreSQL {VERSION}, and "
                "later releases have another spinlock. Build 17.10 or earlier "
                f"for arm64, and set {OWN_BUILD} to its installation prefix")
        suite.fetch_packages(
            [f"{name}:{arch.debian}={versions[-1]}" for name in PROGRAMS] +
            [f"{name}:{arch.debian}" for name in LIBRARIES], debs)
        for deb in debs.glob("*.deb"):
            step(f"unpacking {deb.name}", roots.in_builder(
                ["dpkg-deb", "-x", deb, folder]), quiet=True)
        shutil.rmtree(debs)

    usr = cache.entry(f"postgresql-{VERSION}-{arch.debian}", LIBRARIES,
                      fill) / "usr"
    return Build(usr, "lib/postgresql/15/bin",
                 f"lib/{arch.machine}-linux-gnu")
