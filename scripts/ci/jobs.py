# SPDX-License-Identifier: GPL-2.0
"""The table of test jobs."""

from __future__ import annotations

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Callable, Sequence

from benchmarks.real_server import CURRENT
from benchmarks.servers import Server
from testbed import cache, products, roots
from testbed.arch import native
from testbed.guest import LOAD, Guest
from testbed.kernels import KERNELS
from testbed.lockstep import Model
from testbed.steps import step

from . import mutants, readme, rfc_check, score, testbed_check
from .guest_scripts import PYTEST, kselftests, one_program, one_test, pytests
from .score import Score

SOAK_SECONDS = 1200
# The tests put their load on the last CPU.
TICKLESS = "nohz_full=1"
# A simulated test is over before the usual 21 s could pass.
STRICT_RCU = ("rcupdate.rcu_cpu_stall_timeout=3 "
              "rcupdate.rcu_exp_cpu_stall_timeout=200")
# As on the reported kernel. Its hard requests would hide the grants.
NO_HRTICK = "echo NO_HRTICK >/sys/kernel/debug/sched/features"
# Under plain emulation, a slow or busy host hides the regression.
ALL_BUT_REGRESSION = "$(filter-out regression,$(usual_tests))"
# -T leaves a test out. One needs a RAM disk, and the other would patch
# Debian's large kernel over and over, which takes an emulator minutes.
LEFT_TO_THE_DEBUG_KERNEL = {
    "KSELFTEST_AHEAD_MEMORY_TEST_ARGS": "-T swapped_pages_stay_in_swap",
    "KSELFTEST_STRESS_TEST_ARGS": "-T preemption_model_flips"}

# The tests that are known to skip.
FEW_CPUS = "grace_gives_back_what_lazy_loses"
ONE_PREEMPTION_MODE = "this kernel cannot change its preemption mode"
AS_A_USER = "set PREEMPT_SHIELD_DISRUPTIVE=1"


@dataclass(frozen=True)
class Job:
    about: str
    run: Callable[[], Score]
    skips: Sequence[str] = ()  # patterns; any other skip is a failure


def _in_guest(about: str, machine: Guest, script: str, *skips: str) -> Job:
    return Job(about, lambda: score.in_guest(machine, script), skips)


def _simulated_pytest(about: str, *names: str, kernel: str = "stock-arm64",
                      server: Server | None = None) -> Job:
    def run() -> Score:
        # pytest is plain Python, so an arm64 guest can use the toolbox's.
        packages = (roots.userland(native()) /
                    "tree/usr/lib/python3/dist-packages")
        machine = Guest(KERNELS[kernel], lockstep=Model(),
                        env={"PYTHONPATH": str(packages),
                             "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
        data = server.copy_data_in() if server else "true"
        return score.in_guest(machine, f"{data}; {NO_HRTICK}; "
                              f"{pytests(*names)} -s")

    return Job(about, run)


def _host() -> Score:
    build = products.programs(native())
    with_programs = ["env", f"PS_BUILD={build}", "bash", "-ec"]
    return score.total([
        score.in_toolbox([*with_programs, script]) for script in (
            one_program("workload"), f"{PYTEST} selftests/tools/host")])


def _export_commit(folder: str) -> str:
    """Return a URL that a guest can clone the last commit from."""
    # A worktree's objects are elsewhere, where the guest cannot see them.
    origin = Path(folder, "origin.git")
    step("exporting the last commit", [
        "git", "clone", "--bare", "--depth=1", cache.PROJECT.as_uri(), origin])
    return origin.as_uri()


def _install() -> Score:
    old = KERNELS["6.12"].folder() / "build"
    with tempfile.TemporaryDirectory(dir=cache.top()) as folder:
        step("building the deb", roots.in_toolbox(["make", "deb",
                                                   f"O={folder}"]))
        env = {"DEB": str(next(Path(folder).iterdir())),
               "ORIGIN": _export_commit(folder), "OLD_HEADERS": str(old),
               "OLD_RELEASE": KERNELS["6.12"].release()}
        return score.in_guest(
            Guest(KERNELS["stock"], systemd=True, env=env),
            pytests("install"))


def _rpm() -> Score:
    with tempfile.TemporaryDirectory(dir=cache.top()) as folder:
        for release in (1, 2):
            step(f"building the rpm's release {release}", roots.in_toolbox(
                ["make", "rpm", f"O={folder}", f"RPM_RELEASE={release}"]))
        return score.in_guest(Guest(KERNELS["stock"], env={"RPMS": folder}),
                              pytests("rpm"))


def _front_door() -> Score:
    with tempfile.TemporaryDirectory(dir=cache.top()) as folder:
        return score.in_guest(
            Guest(KERNELS["stock"], env={"ORIGIN": _export_commit(folder)}),
            pytests("front_door") + " -s")


def _comparison(first: int, count: int, scale: int = 1) -> Job:
    machine = Guest(KERNELS["stock-arm64"], cpus=3, lockstep=Model(),
                    timeout=600 + 20 * count * scale,
                    env={"PREEMPT_SHIELD_SEED": str(first),
                         "PREEMPT_SHIELD_SEEDS": str(count),
                         "PREEMPT_SHIELD_SCALE": str(scale)})
    return _in_guest(
        f"{count} programs of size {scale}, unshielded and shielded",
        machine, f"{LOAD}; {one_program('comparison')}")


STOCK, STOCK_ARM64 = Guest(KERNELS["stock"]), Guest(KERNELS["stock-arm64"])
WITH_SYSTEMD = replace(STOCK, systemd=True)
CHECKED = Guest(KERNELS["7.0-debug"])

DEBUG = {
    "debug": _in_guest(
        "the kselftests under lockdep, KASAN and kmemleak", CHECKED,
        kselftests("members modes stress failslab lockdown")),
    "hazards": _in_guest(
        "the hazards of mapping ahead, under the same checkers", CHECKED,
        kselftests("ahead_memory ahead_workers ahead_stress")),
    "debug-interface": _in_guest(
        "the files and the tracepoints, under the same checkers", CHECKED,
        kselftests("interface model trace")),
}

# The first compiles the debug kernel, while the next ones need only packages.
# After that the longest come first.
CI = {
    "debug": DEBUG["debug"],
    "operator": Job("the operator's page, on x86-64 with systemd",
                    readme.operator),
    "tools": _in_guest(
        "shieldctl, shield-ab and the released names", STOCK,
        pytests("shieldctl", "doctor", "ab", "released_names")),
    "demo": Job("make demo, with one round", readme.demo),
    "live": _simulated_pytest("profile and trial, simulated on arm64", "live",
                              "watching"),
    **DEBUG,
    "two-commands": _in_guest(
        "two commands at once, and what profile and trial see on x86-64",
        STOCK, pytests("two_commands", "watching")),
    "readme": Job("the README's build, and the regression and the fix",
                  readme.build_and_test),
    "stock-arm64": _in_guest(
        "the kselftests on Debian's arm64 kernel, with the stand-in harness",
        STOCK_ARM64, kselftests(ALL_BUT_REGRESSION, stand_in=True),
        FEW_CPUS, ONE_PREEMPTION_MODE),
    "stock": _in_guest(
        "the kselftests and the hazards on Debian's x86-64 kernel",
        replace(STOCK, env=LEFT_TO_THE_DEBUG_KERNEL),
        kselftests(f"{ALL_BUT_REGRESSION} ahead_memory ahead_workers"),
        FEW_CPUS),
    "comparison": _comparison(first=1, count=10),
    # Its memory is mostly holes, which make each mapped page dear.
    "sparse-comparison": _comparison(first=483, count=1, scale=10),
    # It moves to another CPU, which has had its rest, after each short lap.
    "moving-comparison": _comparison(first=308, count=1),
    "relay": _in_guest(
        "faults that 96 simulated CPUs take in turn, unshielded and shielded",
        replace(STOCK_ARM64, cpus=96, lockstep=Model()),
        f"{LOAD}; {one_program('relay')}"),
    "host": Job("every test that needs no guest", _host),
    "latency": _in_guest(
        "the bounds on a neighbour's wait",
        replace(STOCK, cpus=1, icount=True), kselftests("latency")),
    "mechanisms": Job("a test fails without grants, and one without mapping "
                      "ahead", lambda: mutants.check(mutants.MECHANISMS)),
    "test-bed": Job("how a guest's hang, warning or crash is judged",
                    testbed_check.verdicts),
}

ALL = {
    **CI,
    "rfc": Job("both RFC series, and their selftests", rfc_check.check),
    "collapse": _simulated_pytest(
        "huge pages for a running server", "collapse", kernel="rfc-arm64",
        server=CURRENT),
    "mutants": Job("deliberate faults, which the tests must catch",
                   mutants.check),
    "96-cpus": _in_guest(
        "the regression and the fix in throughput, against PREEMPT_NONE",
        Guest(KERNELS["7.0-arm64"], cpus=96, lockstep=Model()),
        kselftests("throughput")),
    "runbook": _in_guest("the runbook's steps, scaled down", STOCK,
                         pytests("runbook")),
    "own-work": _in_guest(
        "shield-ab with users' own work, and when that goes wrong", STOCK,
        pytests("ab_own_work", "ab_mishaps")),
    "smoke": _in_guest(
        "every arm of shield-ab",
        replace(STOCK, memory_mb=8192, append="hugepagesz=1G hugepages=1"),
        pytests("smoke")),
    # With two CPUs, fake nodes panic the guest.
    "remedies": _in_guest(
        "doctor's obstacles, and the manual's recipes",
        replace(WITH_SYSTEMD, cpus=1, append="numa=fake=2"),
        pytests("remedies")),
    "containers": _in_guest("a server in a container", WITH_SYSTEMD,
                            pytests("containers")),
    "units": _in_guest("shieldctl under systemd", WITH_SYSTEMD,
                       pytests("units")),
    "live-postgresql": _simulated_pytest(
        "profile and trial, on PostgreSQL", "live_postgresql", server=CURRENT),
    "interrupted": _in_guest("the selftests on a server that is in use",
                             STOCK, pytests("selftests")),
    "16k": _in_guest(
        "the kselftests with 16K pages and a tickless CPU",
        Guest(KERNELS["stock-16k-arm64"], append=TICKLESS),
        kselftests(ALL_BUT_REGRESSION), FEW_CPUS, ONE_PREEMPTION_MODE),
    # With a slow isb, a hog that pauses costs the host little.
    "crowded": _in_guest(
        "the stress tests, with 16 simulated CPUs all busy",
        Guest(KERNELS["7.0-arm64"], cpus=16, timeout=0, append=STRICT_RCU,
              lockstep=Model(isb_ns=10_000)), kselftests("stress")),
    "arm64-latency": _in_guest(
        "the bounds on a neighbour's wait, on arm64",
        replace(STOCK_ARM64, cpus=1, icount=True), kselftests("latency")),
    "limit": _in_guest("65,536 member processes", STOCK, kselftests("limit")),
    "two-sockets": _in_guest(
        "the selftests on CPUs that share no cache",
        replace(STOCK, sockets=2), pytests("two_sockets")),
    "low-resolution": _in_guest(
        "a kernel without high-resolution timers",
        replace(STOCK, append="highres=off"), pytests("low_resolution")),
    "6.12": _in_guest("doctor on a kernel before 7.0", Guest(KERNELS["6.12"]),
                      pytests("doctor")),
    "rpm": Job("installing, reinstalling and upgrading the rpm", _rpm),
    "simulator": Job("the simulated machine's clock",
                     testbed_check.simulator),
    "spin-share": Job("clocksweep's count of spins that are descheduled",
                      testbed_check.spin_share),
    "install": Job("the deb and make install, under systemd", _install),
    "front-door": Job("the README's commands in a clone, with headers only",
                      _front_door, (FEW_CPUS, AS_A_USER)),
}

SOAK = {
    "seeds": _comparison(first=1, count=460),
    "large-seeds": _comparison(first=461, count=40, scale=10),
    "live-null": _simulated_pytest("80 trials with nothing to fix",
                                   "live_null"),
    "reloads": _in_guest(
        "20 minutes of reloads and hotplug",
        replace(CHECKED, timeout=3 * SOAK_SECONDS,
                env={"PREEMPT_SHIELD_SOAK_SECONDS": str(SOAK_SECONDS)}),
        one_test("stress", "reload_and_hotplug")),
}

JOBS = {**ALL, **SOAK}
NEED_AN_IDLE_HOST = {"install", "front-door", "reloads"}
