# SPDX-License-Identifier: GPL-2.0
"""Commit the series on top of a base, and write it in format-patch form."""

from __future__ import annotations

import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Sequence

from shield_ab.cli import Failure
from testbed import cache, sources
from testbed.kernels import RFC_PATCH
from testbed.steps import step

from . import letter

HERE = Path(__file__).parent
SELFTESTS = Path("tools/testing/selftests")
SELFTEST = SELFTESTS / "lazy_fault"
DOC_INDEX = Path("Documentation/scheduler/index.rst")
TEST_LIBRARY = ("lib/machine.c", "lib/machine.h", "lib/sweep.c", "lib/sweep.h")

NOBODY = "Your Name <you@example.invalid>"
# Whatever the user's configuration says, nothing signs or signs off.
GIT = ("env", "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_SYSTEM=/dev/null",
       "git", "-c", "user.name=Your Name",
       "-c", "user.email=you@example.invalid")


def _git(tree: Path, *args: str | Path) -> str:
    return step(f"git {args[0]}", [*GIT, "-C", tree, *args], quiet=True)


def _commit(tree: Path, *args: str | Path) -> None:
    _git(tree, "add", "-Af", ".")
    _git(tree, "commit", "-q", *args)


def checkout(base: Path, tree: Path) -> Path:
    """Make a repository of the base's files that the series touches or uses.

    The base may be a tarball's contents, and all of it would take minutes.
    """
    patched = re.findall(r"^--- a/(\S+)", RFC_PATCH.read_text(), re.M)
    for name in (*patched, DOC_INDEX, *(SELFTESTS / name for name in (
            "Makefile", "lib.mk", "kselftest.h", "kselftest_harness.h"))):
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(base / name, tree / name)
    _git(tree, "init", "-q")
    _commit(tree, "-m", "base")
    return tree


def _insert_before(path: Path, anchor: str, line: str) -> None:
    text = path.read_text()
    if f"\n{anchor}" not in text:
        raise Failure(f"the base's {path.name} has no {anchor.strip()!r}")
    path.write_text(text.replace(f"\n{anchor}", f"\n{line}\n{anchor}", 1))


def _add_fix(tree: Path) -> None:
    _git(tree, "apply", RFC_PATCH)
    shutil.copy(HERE / "sched-lazy-fault.rst", tree / DOC_INDEX.parent)
    _insert_before(tree / DOC_INDEX, "    sched-ext", "    sched-lazy-fault")


def _add_workload(tree: Path) -> None:
    shutil.copytree(cache.PROJECT / "userspace/clocksweep",
                    tree / SELFTEST / "workload")


def _add_test(tree: Path) -> None:
    folder = tree / SELFTEST
    (folder / "lib").mkdir()
    for name in TEST_LIBRARY:
        shutil.copy(cache.PROJECT / "selftests" / name, folder / name)
    shutil.copy(HERE / "lazy_fault_test.c", folder)
    shutil.copy(HERE / "selftest.mk", folder / "Makefile")
    (folder / "settings").write_text("timeout=300\n")
    (folder / ".gitignore").write_text(
        "# SPDX-License-Identifier: GPL-2.0\nclocksweep\nlazy_fault_test\n")
    _insert_before(tree / SELFTESTS / "Makefile", "TARGETS += lib",
                   f"TARGETS += {SELFTEST.name}")


STEPS = {"fix": _add_fix, "workload": _add_workload, "test": _add_test}


def _recipients(base: Path, patches: Sequence[Path]) -> str:
    done = subprocess.run(
        ["perl", "scripts/get_maintainer.pl", "--no-git", "--no-git-fallback",
         "--no-rolestats", *map(str, patches)], cwd=base, text=True,
        capture_output=True, check=False)
    if done.returncode:
        raise Failure(f"get_maintainer.pl failed: {done.stderr}")
    return done.stdout


def write(output: Path, base: Path, results: Sequence[Path],
          author: str = NOBODY) -> list[Path]:
    """Return the cover letter and the patches, in order."""
    subject, _, body = letter.compose(sources.version(base),
                                      results).partition("\n\n")
    with tempfile.TemporaryDirectory() as name:
        tree, made = checkout(base, Path(name) / "tree"), Path(name) / "out"
        for message, add in STEPS.items():
            add(tree)
            _commit(tree, "--author", author, "-F", HERE / f"{message}.txt")
        _git(tree, "format-patch", "--rfc", "--cover-letter",
             "--no-signature", "-o", made, f"-{len(STEPS)}")

        cover, *patches = sorted(made.iterdir())
        cover.write_text(cover.read_text().replace(NOBODY, author)
                         .replace("*** SUBJECT HERE ***", subject)
                         .replace("*** BLURB HERE ***", body.rstrip()))
        (made / "recipients.txt").write_text(_recipients(base, patches))
        shutil.copytree(made, output, dirs_exist_ok=True)
    return [output / path.name for path in (cover, *patches)]
