# SPDX-License-Identifier: GPL-2.0
"""Commit the series on top of a base, and write it in format-patch form."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path
from typing import Sequence

from shield_ab.cli import Failure
from testbed import built, sources
from testbed.kernels import RFC_PATCH
from testbed.steps import step

from . import letter, recipients

HERE = Path(__file__).parent
SELFTESTS = Path("tools/testing/selftests")
SELFTEST = SELFTESTS / "sched"
TEST = "lazy_fault_test"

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
    harness = [f"{SELFTESTS}/{name}" for name in (
        "lib.mk", "kselftest.h", "kselftest_harness.h", "sched/Makefile",
        "sched/.gitignore")]
    for name in built.files_changed_by(RFC_PATCH) + harness:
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


def _add_selftest(folder: Path) -> None:
    shutil.copy(HERE / f"{TEST}.c", folder)
    with open(folder / ".gitignore", "a") as ignored:
        print(TEST, file=ignored)
    _insert_before(folder / "Makefile", "TEST_PROGS :=",
                   f"TEST_GEN_PROGS := {TEST}")


def _commit_series(tree: Path, author: str) -> None:
    _git(tree, "apply", RFC_PATCH)
    _commit(tree, "--author", author, "-F", HERE / "messages/ipi.txt")
    _add_selftest(tree / SELFTEST)
    _commit(tree, "--author", author, "-F", HERE / "messages/selftest.txt")


def _format(tree: Path, folder: Path, *headers: str) -> list[Path]:
    _git(tree, "format-patch", "--rfc", "--cover-letter", "--no-signature",
         *headers, "-o", folder, "-2")
    return sorted(folder.iterdir())


def write(output: Path, base: Path, results: Sequence[Path],
          author: str = NOBODY) -> list[Path]:
    """Return the cover letter and the patches, in order."""
    subject, _, body = letter.compose(sources.version(base),
                                      results).partition("\n\n")
    with tempfile.TemporaryDirectory() as name:
        tree, made = checkout(base, Path(name) / "tree"), Path(name) / "out"
        _commit_series(tree, author)
        to, cc = recipients.to_and_cc(base, _format(tree, made)[1:])
        cover, *patches = _format(tree, made,
                                  *(f"--to={address}" for address in to),
                                  *(f"--cc={address}" for address in cc))

        cover.write_text(cover.read_text().replace(NOBODY, author)
                         .replace("*** SUBJECT HERE ***", subject)
                         .replace("*** BLURB HERE ***", body.rstrip()))
        (made / "recipients.txt").write_text("\n".join([*to, *cc, ""]))
        shutil.copytree(made, output, dirs_exist_ok=True)
    return [output / path.name for path in (cover, *patches)]
