# SPDX-License-Identifier: GPL-2.0
"""Break the module on purpose, and see that a test notices."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Sequence

from testbed import products
from testbed.guest import Guest
from testbed.kernels import KERNELS

from . import score
from .guest_scripts import one_test

CLEAR = "clear_thread_flag(TIF_NEED_RESCHED_LAZY);"


@dataclass(frozen=True)
class Mutant:
    name: str
    file: str
    edits: dict[str, str]
    program: str
    test: str


MECHANISMS = (
    # The kick alone passes grace_fixes_it, but it holds no neighbour back.
    Mutant("no grant", "grace.c", {CLEAR: ""},
           "latency", "fair_wakeup_waits_for_the_cap_at_most"),
    Mutant("no mapping ahead", "accounts.c",
           {"= ps_populate(": "= 1 ? 0 : ps_populate("},
           "ahead", "faults_fall_eightfold_and_data_is_unchanged"),
)

MUTANTS = (
    *MECHANISMS,
    Mutant("no budget", "ahead.c",
           {"return READ_ONCE(state->earned) >": "return U64_MAX >"},
           "latency", "workers_take_a_tenth_of_the_members_time"),
    Mutant("no bound on unused pages", "accounts.c",
           {"return most_pages() - account->unused;": "return most_pages();"},
           "ahead", "ahead_kb_bounds_the_rss_over_all_segments"),
    Mutant("no rest", "accounts.c",
           {"if (!paid && account->trust": "if (0 && account->trust"},
           "ahead", "windows_that_do_not_pay_come_to_an_end"),
    Mutant("no re-raise", "grace.c",
           {"set_thread_flag(TIF_NEED_RESCHED_LAZY);": ""},
           "latency", "fair_wakeup_waits_for_the_cap_at_most"),
    Mutant("clearing the hard bit too", "grace.c",
           {CLEAR: "clear_tsk_need_resched(current);",
            "if (tif_need_resched())\n\t\treturn PS_DENIED_HARD;": ""},
           "latency", "grant_is_denied_beside_a_hard_request"),
    Mutant("a hard ending counts as another", "grace.c",
           {"if (tif_need_resched())\n\t\treturn PS_ENDED_HARD;": ""},
           "modes", "hard_reschedule_cuts_a_grant_short"),
    Mutant("no cap", "grace.c",
           {"ktime_add_us(now, READ_ONCE(ps_settings.max_us))": "KTIME_MAX"},
           "latency", "fair_wakeup_waits_for_the_cap_at_most"),
    Mutant("no repayment on unload", "hooks.c", {"ps_grace_repay_all();": ""},
           "modes", "open_episode_is_repaid_at_teardown"),
    Mutant("no hotplug callback", "fault.c",
           {"cpu_returned, NULL);": "0 ? cpu_returned : NULL, NULL);"},
           "modes", "cpu_is_covered_again_after_hotplug"),
    Mutant("stray fault events run on", "fault.c",
           {"if (!watching && ": "if (0 && !watching && "},
           "latency", "bystander_does_not_inherit_running_events"),
)


def _caught(mutant: Mutant) -> bool:
    kernel, icount = KERNELS["stock"], mutant.program == "latency"
    module = products.edited_module(kernel, mutant.file, mutant.edits)
    found = score.in_guest(
        Guest(kernel, cpus=1 if icount else 2, icount=icount, module=module),
        one_test(mutant.program, mutant.test), quiet=True)
    reasons = [line for line in found.output.splitlines()
               if ":Expected" in line]
    print(*reasons[:2], sep="\n")
    return bool(found.failed and reasons)


def check(chosen: Sequence[Mutant] = MUTANTS) -> score.Score:
    return score.total([
        score.of_check(_caught(mutant),
                       f"{mutant.test} catches: {mutant.name}")
        for mutant in chosen])
