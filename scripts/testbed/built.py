# SPDX-License-Identifier: GPL-2.0
"""Kernels built from source."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path
from typing import Sequence

from shield_ab.cli import Failure

from . import cache, roots, sources
from .arch import Arch
from .steps import step

CONFIGS = Path(__file__).parent / "configs"
DYNAMIC_NONE = CONFIGS / "dynamic-none.sed"


def files_changed_by(change: Path) -> list[str]:
    if change.suffix == ".patch":
        return re.findall(r"^--- a/(\S+)", change.read_text(), re.M)
    return ["kernel/sched/core.c", "kernel/sched/debug.c"]


def _edit(tree: Path, change: Path) -> None:
    if change.suffix == ".patch":
        step(f"applying {change.name}", roots.in_builder(
            ["patch", "-p1", "-f", "-i", change], cwd=tree))
        return
    for name in files_changed_by(change):
        path = tree / name
        before = path.read_bytes()
        step(f"editing {name}", roots.in_builder(
            ["sed", "-i", "-f", change, path]), quiet=True)
        if path.read_bytes() == before:
            raise Failure(f"{change.name} does not apply to {path}")


def _prepare(tree: Path, source: Path, changes: Sequence[Path]) -> None:
    """Make the tree the source with these changes, whatever it held."""
    step("copying the source", roots.in_builder(
        ["rsync", "-a", "--delete", "--exclude=/.git", "--exclude=/.config",
         "--exclude=/include/config", "--exclude=generated/",
         f"{source}/", tree], shares=[source]))

    # A file that rsync restores has its old date, and make would pass it over.
    record = tree.with_name("ever-changed")
    record.touch()
    names = set(record.read_text().split()).union(
        *map(files_changed_by, changes))
    record.write_text("\n".join(sorted(names)))
    for name in names:
        shutil.copy(source / name, tree / name)

    for change in changes:
        _edit(tree, change)


def _check_config(wanted: str, config: Path) -> None:
    actual = config.read_text().splitlines()
    # A later fragment overrides an earlier one.
    last = {found[1]: found[0] for found in
            re.finditer(r"^(?:# )?(CONFIG_\w+).*", wanted, re.M)}
    lost = [line for line in last.values()
            if line.startswith("CONFIG_") and line not in actual]
    if lost:
        raise Failure("these options did not take effect: " + " ".join(lost))


def kernel(name: str, arch: Arch, series: str, fragments: Sequence[str],
           changes: Sequence[Path]) -> Path:
    """Return a folder with the kernel's image and its build/ tree."""
    config = "".join((CONFIGS / f"{fragment}.config").read_text()
                     for fragment in ("base", arch.debian, *fragments))
    source = sources.tree(series)

    def fill(folder: Path) -> None:
        # Kernels that differ only by their patches share their objects.
        kind = "-".join((arch.debian, *fragments, cache.digest(source)))
        with cache.workspace(f"linux-{kind}") as work:
            tree, objects = work / "src", work / "obj"

            def make(title: str, *args: str) -> None:
                step(title, roots.in_builder(
                    ["make", f"-j{os.cpu_count()}", f"O={objects}",
                     "KBUILD_BUILD_USER=vm", "KBUILD_BUILD_HOST=testbed",
                     *arch.make_flags, *args], cwd=tree))

            _prepare(tree, source, changes)
            wanted = work / "wanted.config"
            wanted.write_text(
                (tree / "kernel/configs/tiny.config").read_text() + config)
            make(f"configuring {name}", f"KCONFIG_ALLCONFIG={wanted}",
                 "allnoconfig")
            _check_config(config, objects / ".config")
            make(f"building {name} from Linux {sources.version(source)} "
                 "(5 to 20 minutes on 2 cores)",
                 Path(arch.image).name, "modules")
            make("saving its headers", "run-command",
                 "KBUILD_RUN_COMMAND=CC= HOSTCC= $(srctree)/scripts/package/"
                 f"install-extmod-build '{folder}/build'")
            shutil.copy(objects / ".config", folder / "build")
            shutil.copy(objects / arch.image, folder / "image")

    return cache.entry(
        f"kernel-{name}",
        (config, [change.read_text() for change in changes], source,
         sources.version(source)), fill)
