# SPDX-License-Identifier: GPL-2.0
"""Break the module on purpose, and see that a test notices."""

from __future__ import annotations

import shutil
from dataclasses import dataclass

from cli import Failure
from testbed import cache, products
from testbed.guest import Guest
from testbed.kernels import KERNELS

from . import score
from .selftests import one_test

CLEAR = "clear_thread_flag(TIF_NEED_RESCHED_LAZY);"


@dataclass(frozen=True)
class Mutant:
    name: str
    file: str
    edits: dict[str, str]
    program: str
    test: str


MUTANTS = (
    Mutant("no grant", "grace.c", {CLEAR: ""}, "regression", "grace_fixes_it"),
    Mutant("no re-raise", "grace.c",
           {"set_thread_flag(TIF_NEED_RESCHED_LAZY);": ""},
           "latency", "fair_wakeup_waits_for_the_cap_at_most"),
    Mutant("clearing the hard bit too", "grace.c",
           {CLEAR: "clear_tsk_need_resched(current);",
            "if (tif_need_resched())\n\t\treturn PS_DENIED_HARD;": ""},
           "latency", "grant_is_denied_beside_a_hard_request"),
    Mutant("no cap", "grace.c",
           {"ktime_add_us(now, READ_ONCE(ps_max_us))": "KTIME_MAX"},
           "latency", "fair_wakeup_waits_for_the_cap_at_most"),
    Mutant("no repayment on unload", "hooks.c", {"ps_grace_repay_all();": ""},
           "modes", "open_episode_is_repaid_at_teardown"),
    Mutant("no hotplug callback", "fault.c",
           {"cpu_returned, NULL);": "0 ? cpu_returned : NULL, NULL);"},
           "modes", "cpu_is_covered_again_after_hotplug"),
)


def _caught(mutant: Mutant) -> bool:
    kernel, icount = KERNELS["7.0"], mutant.program == "latency"
    with cache.workspace("mutant") as source:
        shutil.rmtree(source / "module", ignore_errors=True)
        # Not copy2: make must see every file as new.
        shutil.copytree(cache.PROJECT / "module", source / "module",
                        copy_function=shutil.copy)
        for name in ("Kbuild", "VERSION"):
            shutil.copy(cache.PROJECT / name, source)
        path = source / "module" / mutant.file
        for old, new in mutant.edits.items():
            if path.read_text().count(old) != 1:
                raise Failure(f"{mutant.name}: {old!r} is not in "
                              f"{mutant.file} exactly once")
            path.write_text(path.read_text().replace(old, new))

        found = score.in_guest(
            Guest(kernel, cpus=1 if icount else 2, icount=icount,
                  module=products.module(kernel, source)),
            one_test(mutant.program, mutant.test), quiet=True)
    reasons = [line for line in found.output.splitlines()
               if ":Expected" in line]
    print(*reasons[:2], sep="\n")
    return bool(found.failed and reasons)


def check() -> score.Score:
    return score.total([
        score.of_check(_caught(mutant),
                       f"{mutant.test} catches: {mutant.name}")
        for mutant in MUTANTS])
