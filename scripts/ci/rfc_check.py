# SPDX-License-Identifier: GPL-2.0
"""Apply each RFC series as a maintainer would, and run its selftest."""

from __future__ import annotations

import shlex
import shutil
import subprocess
import tempfile
from email import message_from_string
from pathlib import Path
from typing import Sequence

from rfc import letters, series
from testbed import cache, guest, roots, sources
from testbed.arch import ARM64
from testbed.guest import Guest
from testbed.kernels import KERNELS
from testbed.steps import step

from . import score
from .guest_scripts import judged

# The sender adds the sign-off. MAINTAINERS covers the selftests' folder.
EXCUSED = "MISSING_SIGN_OFF,FILE_PATH_CHANGES"


def _printed(machine: Guest, script: str) -> str:
    with tempfile.TemporaryFile() as output:
        guest.run(machine, ["sh", "-c", script], output)
        output.seek(0)
        text = output.read().decode()
    print(text, flush=True)
    return text


def _form(base: Path, patches: Sequence[Path], work: Path) -> score.Score:
    status = subprocess.call(roots.in_toolbox(
        [base / "scripts/checkpatch.pl", "--strict", "--quiet",
         f"--root={base}", f"--ignore={EXCUSED}", *patches], [base], cwd=work))
    to, cc = (message_from_string(patches[0].read_text())[name] or ""
              for name in ("To", "Cc"))
    return score.total([
        score.of_check("@" in to and "linux-kernel@vger.kernel.org" in cc,
                       "it has recipients in To, and the list in Cc"),
        score.of_check(not status, "the series passes checkpatch")])


def _selftest(test: Path) -> score.Score:
    command = shlex.quote(str(test))
    unpatched = _printed(Guest(KERNELS["stock-arm64"]), command)
    return score.total([
        score.in_guest(Guest(KERNELS["rfc-arm64"]), judged(command)),
        score.of_check("Totals: pass:0 fail:1" in unpatched,
                       "the selftest fails on Debian's kernel")])


def _apply(one: series.Series, patches: Sequence[Path], base: Path,
           tree: Path) -> None:
    series.check_out(one, base, tree)
    step("applying the series", [*series.GIT, "-C", tree, "am", *patches])
    # The selftests of mm include headers from all over the source.
    step("adding the rest of the source", roots.in_builder(
        ["rsync", "-a", "--ignore-existing", "--exclude=/.git", f"{base}/",
         tree], shares=[base]))


def _check(one: series.Series, letter: str, base: Path) -> score.Score:
    with cache.workspace("series") as work:
        shutil.rmtree(work)
        patches = series.write(one, letter, work / "out", base)[1:]
        _apply(one, patches, base, work / "tree")
        step("building the series' selftest", roots.in_builder(
            ["make", "-C", work / "tree" / one.selftests, *ARM64.make_flags,
             f"OUTPUT={work}", work / one.test]))
        # The patched kernel is built from the base and the series' own diffs.
        return score.total([_form(base, patches, work),
                            _selftest(work / one.test)])


def check() -> score.Score:
    base = sources.tree("7")
    version = sources.version(base)
    return score.total([
        _check(series.SCHED, letters.for_sched(version, []), base),
        _check(series.MM, letters.for_mm(version), base)])
