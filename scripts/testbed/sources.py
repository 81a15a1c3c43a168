# SPDX-License-Identifier: GPL-2.0
"""Unmodified kernel source trees."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

from shield_ab.cli import Failure

from . import cache, roots
from .archive import Archive, Gone, fetch_newest
from .steps import say, step

NEWEST = "7"


def users_tree() -> Path | None:
    name = os.environ.get("KSRC")
    if not name:
        return None
    if not (Path(name) / "kernel/sched/core.c").exists():
        raise Failure(f"KSRC={name} is not a full Linux source tree")
    return Path(name).resolve()


def version(source: Path) -> str:
    fields = dict(re.findall(r"^(\w+) = *(.*)$",
                             (source / "Makefile").read_text()[:400], re.M))
    return "{VERSION}.{PATCHLEVEL}.{SUBLEVEL}{EXTRAVERSION}".format(**fields)


def _download(series: str, folder: Path) -> None:
    download = folder / "download"

    def fetch(archive: Archive, wanted: str) -> None:
        shutil.rmtree(download, ignore_errors=True)
        download.mkdir()
        archive.fetch_source("linux", wanted, download)

    fetch_newest(f"source of Linux {series}",
                 lambda found: found.source_versions("linux", series), fetch)
    (folder / "linux").mkdir()
    step("unpacking it", roots.in_builder([
        "tar", "-xf", next(download.glob("*.orig.tar.xz")), "-C",
        folder / "linux", "--strip-components=1", "--no-same-owner"]))
    shutil.rmtree(download)


def tree(series: str) -> Path:
    """Return $KSRC, or the newest source of a series such as 7.0 or 7."""
    def fill(folder: Path) -> None:
        try:
            _download(series, folder)
        except Gone:
            if series == NEWEST:
                raise
            newest = tree(NEWEST)
            say(f"Debian's archive no longer has Linux {series}, so "
                f"{version(newest)} takes its place")
            (folder / "linux").symlink_to(newest)

    return users_tree() or (cache.entry(f"source-{series}", series, fill) /
                            "linux").resolve()
