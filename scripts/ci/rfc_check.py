# SPDX-License-Identifier: GPL-2.0
"""Apply the RFC series as a maintainer would, and run its selftest."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess

from rfc import series
from testbed import cache, roots, sources
from testbed.guest import Guest
from testbed.kernels import KERNELS
from testbed.steps import step

from . import score
from .kselftest_scripts import judged

# The sender adds the sign-off. The cover letter explains the others.
EXCUSED = "MISSING_SIGN_OFF,FILE_PATH_CHANGES,UNKNOWN_COMMIT_ID"


def check() -> score.Score:
    base = sources.tree("7")
    with cache.workspace("series") as work:
        shutil.rmtree(work)
        patches = series.write(work / "out", base, [])[1:]
        tree = series.checkout(base, work / "tree")
        step("applying the series", [*series.GIT, "-C", tree, "am", *patches])
        scores = [score.of_check(not subprocess.call(roots.in_toolbox(
            [base / "scripts/checkpatch.pl", "--strict", "--quiet",
             f"--root={base}", f"--ignore={EXCUSED}", *patches], [base],
            cwd=work)), "the series applies, and passes checkpatch")]

        # These kernels are built from the base and the series' own diff.
        for kernel in (KERNELS["rfc"], KERNELS["rfc-arm64"]):
            built = work / kernel.name
            built.mkdir()
            step("building the series' selftest", roots.in_toolbox(
                ["make", f"-j{os.cpu_count()}", "-C", tree / series.SELFTEST,
                 *kernel.arch.make_flags, f"OUTPUT={built}"]))
            test = shlex.quote(str(built / "lazy_fault_test"))
            scores.append(score.in_guest(Guest(kernel), judged(test)))
    return score.total(scores)
