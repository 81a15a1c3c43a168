# SPDX-License-Identifier: GPL-2.0
"""The jobs that type what the README tells a user to type.

A guest would take many minutes to compile, so the commands that only build run
on the host, in roots with the same packages as a guest's.
"""

from __future__ import annotations

import contextlib
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Iterator

from shield_ab.cli import Failure
from testbed import cache, roots
from testbed.guest import Guest
from testbed.kernels import KERNELS, Kernel
from testbed.lockstep import Model
from testbed.steps import step

from . import score
from .guest_scripts import pytests
from .score import Score

# test_operator.py has the others.
COMMANDS = {
    "doctor": "make tools && build/bin/shieldctl doctor",
    "module": "make",
    "load": "insmod preempt_shield.ko",
    "selftests": "make -C selftests run_tests",
    "package": "make deb",
    "demo": "make demo",
}
# 0.3.0, which an upgrade starts from and a downgrade goes back to.
LAST_RELEASE = "85b0086a1dec11d1998bd7b923c9715275ea4fd6"


@contextlib.contextmanager
def _scratch() -> Iterator[Path]:
    """A folder that the toolbox and the guests can see."""
    with tempfile.TemporaryDirectory(dir=cache.top()) as folder:
        yield Path(folder)


def _copy_source(to: Path) -> Path:
    shutil.copytree(cache.PROJECT, to, symlinks=True,
                    ignore=shutil.ignore_patterns(".git", "build", "results",
                                                  "*.ko", "__pycache__"))
    return to


def _typed(command: str, *variables: str) -> list[str]:
    return ["env", *variables, "sh", "-c", COMMANDS[command]]


def build_and_test() -> Score:
    """Only the regression needs the simulator, and other jobs run the rest."""
    kernel = KERNELS["stock-arm64"]
    with _scratch() as scratch:
        source = _copy_source(scratch / "source")
        step("building shieldctl",
             roots.in_toolbox(_typed("doctor"), cwd=source))
        step("building the module", roots.in_builder(
            _typed("module", f"KDIR={kernel.folder() / 'build'}",
                   *kernel.arch.make_flags), cwd=source))
        return score.in_guest(
            Guest(kernel, lockstep=Model(),
                  env={"HARNESS": "stand-in", "TESTS": "regression"}),
            f"(cd {shlex.quote(str(source))}; {COMMANDS['load']}); "
            f"{COMMANDS['selftests']}")


def _build_package(source: Path, kernel: Kernel) -> None:
    """Leave in source/build the deb, and what DKMS would make of it."""
    step("building the deb", roots.in_toolbox(_typed("package"), cwd=source))
    build = source / "build"
    step("unpacking it", roots.in_toolbox(
        ["dpkg-deb", "-x", next(build.glob("*.deb")), build / "files"]))
    step("building its module", roots.in_toolbox(
        ["make", "-C", kernel.folder() / "build",
         f"M={next(build.glob('files/usr/src/*'))}",
         f"MO={build / 'module'}", "CONFIG_DEBUG_INFO_BTF_MODULES=",
         "modules"]))


def export(commit: str, to: Path) -> None:
    try:
        archive = subprocess.check_output(
            ["git", "-c", "safe.directory=*", "archive", commit],
            cwd=cache.PROJECT)
    except (OSError, subprocess.CalledProcessError):
        raise Failure(
            f"the test of an upgrade needs git, and commit {commit[:7]}, "
            "which a tarball or a shallow clone lacks: use a full clone, or "
            "run 'git fetch --unshallow'") from None
    subprocess.run(["tar", "-xC", to], input=archive, check=True)


def _last_release(kernel: Kernel) -> Path:
    def fill(folder: Path) -> None:
        export(LAST_RELEASE, folder)
        _build_package(folder, kernel)

    return cache.entry("release", (LAST_RELEASE, kernel.release(),
                                   roots.userland(kernel.arch)), fill)


def operator() -> Score:
    kernel = KERNELS["stock"]
    with _scratch() as packages:
        (packages / "old").symlink_to(_last_release(kernel))
        _build_package(_copy_source(packages / "new"), kernel)
        return score.in_guest(
            Guest(kernel, systemd=True, env={"PACKAGES": str(packages)}),
            pytests("operator") + " -s")


def demo() -> Score:
    with _scratch() as results:
        printed = step(COMMANDS["demo"], _typed(
            "demo", "ROUNDS=1", f"O={results}", "MAKEFLAGS="))
    print(printed)
    tps = {arm: int(figure.replace(",", "")) for arm, figure in re.findall(
        r"^ *(lazy|eager|shield) +([\d,]+) ", printed, re.M)}
    return score.of_check(
        len(tps) == 3 and tps["lazy"] < tps["eager"] < tps["shield"],
        "the demo shows the regression and the fix")
