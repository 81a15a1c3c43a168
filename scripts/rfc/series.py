# SPDX-License-Identifier: GPL-2.0
"""Commit a series on top of a base, and write it in format-patch form."""

from __future__ import annotations

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Sequence

from shield_ab.cli import Failure
from testbed import built
from testbed.kernels import IPI_PATCH, SHMEM_PATCH
from testbed.steps import step

from . import recipients

HERE = Path(__file__).parent

NOBODY = "Your Name <you@example.invalid>"
# Whatever the user's configuration says, nothing signs or signs off.
GIT = ("env", "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_SYSTEM=/dev/null",
       "git", "-c", "user.name=Your Name",
       "-c", "user.email=you@example.invalid")


class Mention(NamedTuple):
    """A line that a file beside the selftest needs."""

    file: str
    line: str
    before: str  # the beginning of a line that is there


@dataclass(frozen=True)
class Series:
    """A fix and its selftest. The folder of that name has their messages."""

    name: str
    fix: Path
    test: str
    mentions: Sequence[Mention]

    @property
    def selftests(self) -> Path:
        return Path("tools/testing/selftests", self.name)


SCHED = Series("sched", IPI_PATCH, "lazy_fault_test", [
    Mention("Makefile", "TEST_GEN_PROGS := lazy_fault_test", "TEST_PROGS :="),
    Mention(".gitignore", "lazy_fault_test", "cs_prctl_test")])
MM = Series("mm", SHMEM_PATCH, "shmem_collapse", [
    Mention("Makefile", "TEST_GEN_FILES += shmem_collapse",
            "TEST_GEN_FILES += split_huge_page_test"),
    Mention("run_vmtests.sh", 'CATEGORY="thp" run_test ./shmem_collapse\n',
            'CATEGORY="thp" run_test ./transhuge-stress')])


def _git(tree: Path, *args: str | Path) -> str:
    return step(f"git {args[0]}", [*GIT, "-C", tree, *args], quiet=True)


def _commit(tree: Path, *args: str | Path) -> None:
    _git(tree, "add", "-Af", ".")
    _git(tree, "commit", "-q", *args)


def check_out(series: Series, base: Path, tree: Path) -> None:
    """Make a repository of the base's files that the series touches.

    The base may be a tarball's contents, and all of it would take minutes.
    """
    for name in (*built.files_changed_by(series.fix),
                 *(f"{series.selftests}/{one.file}"
                   for one in series.mentions)):
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(base / name, tree / name)
    _git(tree, "init", "-q")
    _commit(tree, "-m", "base")


def _insert(folder: Path, mention: Mention) -> None:
    file, line, before = mention
    text = "\n" + (folder / file).read_text()
    if f"\n{before}" not in text:
        raise Failure(f"the base's {folder.name}/{file} has no {before!r}")
    (folder / file).write_text(
        text.replace(f"\n{before}", f"\n{line}\n{before}", 1)[1:])


def _commit_series(series: Series, tree: Path, author: str) -> None:
    messages = HERE / series.name
    _git(tree, "apply", series.fix)
    _commit(tree, "--author", author, "-F", messages / "fix.txt")
    shutil.copy(HERE / f"{series.test}.c", tree / series.selftests)
    for mention in series.mentions:
        _insert(tree / series.selftests, mention)
    _commit(tree, "--author", author, "-F", messages / "selftest.txt")


def _format(tree: Path, folder: Path, *headers: str) -> list[Path]:
    _git(tree, "format-patch", "--rfc", "--cover-letter", "--no-signature",
         *headers, "-o", folder, "-2")
    return sorted(folder.iterdir())


def write(series: Series, letter: str, output: Path, base: Path,
          author: str = NOBODY) -> list[Path]:
    """Return the cover letter and the patches, in order."""
    subject, _, body = letter.partition("\n\n")
    with tempfile.TemporaryDirectory() as name:
        tree, made = Path(name, "tree"), Path(name, "out")
        check_out(series, base, tree)
        _commit_series(series, tree, author)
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
