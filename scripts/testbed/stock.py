# SPDX-License-Identifier: GPL-2.0
"""Debian's own kernel binaries, untouched."""

from __future__ import annotations

import lzma
import re
import shutil
from pathlib import Path

from . import cache, roots
from .arch import Arch, native
from .archive import Archive, fetch_newest
from .steps import step

BOOT_MODULES = ("virtio_pci", "virtio_blk", "virtio_console", "ext4",
                "9pnet_virtio", "9p")


def _packages(archive: Archive, base: str, arch: Arch,
              flavour: str) -> list[str]:
    release = f"{base}-{flavour}"
    if archive.has(f"linux-binary-unsigned-{release}"):
        own = ["linux-binary-unsigned-{}", "linux-modules-{}", "linux-base-{}"]
    else:
        own = ["linux-image-{}-unsigned"]
    return [f"{name.format(release)}:{arch.debian}"
            for name in (*own, "linux-headers-{}")] + [
        f"linux-headers-{base}-common",
        f"linux-kbuild-{base}:{native().debian}"]


def _save_boot_modules(files: Path, release: str, into: Path) -> None:
    step("indexing its modules",
         roots.in_builder(["depmod", "-b", files / "usr", release]))
    plan = roots.builder_output(["modprobe", "-d", files / "usr", "-S",
                                 release, "--show-depends", "-a",
                                 *BOOT_MODULES])
    into.mkdir()
    paths = dict.fromkeys(re.findall(r"^insmod (.*\.ko\.xz)", plan, re.M))
    for order, path in enumerate(map(Path, paths)):
        (into / f"{order:02}-{path.stem}").write_bytes(
            lzma.decompress(path.read_bytes()))


def kernel(name: str, arch: Arch, series: str, flavour: str) -> Path:
    """Return a folder with the image, build/ and boot-modules/."""
    def fill(folder: Path) -> None:
        debs, files = folder / "debs", folder / "files"

        def fetch(archive: Archive, base: str) -> None:
            shutil.rmtree(debs, ignore_errors=True)
            debs.mkdir()
            archive.fetch_packages(_packages(archive, base, arch, flavour),
                                   debs)

        base = fetch_newest(
            f"{flavour} kernel of the {series} series",
            lambda archive: archive.releases(series, flavour), fetch)
        release = f"{base}-{flavour}"
        for deb in sorted(debs.iterdir()):
            step(f"unpacking {deb.name}",
                 roots.in_builder(["dpkg-deb", "-x", deb, files]))
        shutil.rmtree(debs)

        image = next(path for path in files.rglob("vmlinuz*")
                     if not path.is_symlink())
        image.rename(folder / "image")
        _save_boot_modules(files, release, folder / "boot-modules")
        shutil.rmtree(files / "usr/lib/modules" / release / "kernel")

        headers = Path("files/usr/src") / f"linux-headers-{release}"
        (folder / "build").symlink_to(headers)
        # The packaged Makefile expects to be in the real /usr/src.
        (folder / headers / "Makefile").write_text(
            "KBUILD_OUTPUT := $(realpath $(dir $(lastword $(MAKEFILE_LIST))))"
            f"\ninclude $(KBUILD_OUTPUT)/../linux-headers-{base}-common"
            "/Makefile\n")

    return cache.entry(f"kernel-{name}", (series, BOOT_MODULES), fill)
