# SPDX-License-Identifier: GPL-2.0
"""Build the project's module and programs for a guest."""

from __future__ import annotations

import os
import shutil
from pathlib import Path
from typing import Mapping, Sequence

from shield_ab.cli import Failure

from . import cache, roots, sources
from .arch import Arch, native
from .kernels import Kernel
from .steps import step

# A guest has no compiler, so these are built beside the selftests.
GUEST_PROGRAMS = ("core_bench cost_bench hog_bench random_bench "
                  "waiter_static waiter_stripped")


def module(kernel: Kernel, source: Path = cache.PROJECT) -> Path:
    """Build the module in source, warning-free, and return its path."""
    headers = kernel.folder() / "build"
    key = cache.digest(headers, source)
    with cache.workspace(f"module-{kernel.name}-{key}") as work:
        step(f"building {source} for {kernel.name}", roots.in_builder(
            ["make", f"-j{os.cpu_count()}", "-C", headers, f"M={source}",
             f"MO={work}", *kernel.arch.make_flags, "W=1", "KCFLAGS=-Werror",
             "CONFIG_DEBUG_INFO_BTF_MODULES=", "modules"],
            shares=[source]), quiet=True)
        return next(work.glob("*.ko"))


def edited_module(kernel: Kernel, file: str, edits: Mapping[str, str]) -> Path:
    """Build the module with some text in one of its files replaced."""
    key = cache.digest(file, sorted(edits.items()))
    with cache.workspace(f"edited-{key}") as source:
        shutil.rmtree(source / "module", ignore_errors=True)
        # Not copy2: make must see every file as new.
        shutil.copytree(cache.PROJECT / "module", source / "module",
                        copy_function=shutil.copy)
        for name in ("Kbuild", "VERSION"):
            shutil.copy(cache.PROJECT / name, source)
        path = source / "module" / file
        for old, new in edits.items():
            if path.read_text().count(old) != 1:
                raise Failure(f"{old!r} is not in module/{file} exactly once")
            path.write_text(path.read_text().replace(old, new))
        return module(kernel, source)


def programs(arch: Arch, bare: bool = False) -> Path:
    """Build the programs and, unless bare, the selftests. Return $PS_BUILD."""
    flags = [f"CROSS_COMPILE={arch.cross_prefix}", "WERROR=-Werror"]
    if arch is not native():
        tree = roots.userland(arch, bare=True) / "tree"
        flags += [f"JSON_CFLAGS=-idirafter {tree}/usr/include",
                  f"JSON_LIBS={tree}/usr/lib/{arch.cross_prefix[:-1]}"
                  "/libjson-c.a"]
    key = cache.digest(cache.PROJECT, flags, sources.users_tree())
    with cache.workspace(f"programs-{arch.debian}-{key}") as work:
        def make(*words: str, shares: Sequence[Path] = ()) -> None:
            step(f"building the programs for {arch.debian}", roots.in_builder(
                ["make", f"-j{os.cpu_count()}", f"PS_BUILD={work}", *flags,
                 *words], shares), quiet=True)

        make("tools")
        if not bare:
            source = sources.tree("7.0")
            make("selftests", f"GUEST_PROGRAMS={GUEST_PROGRAMS}",
                 f"KSRC={source}", shares=[source])
            make("selftests", "HARNESS=stand-in")
        return work
