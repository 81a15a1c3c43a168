# SPDX-License-Identifier: GPL-2.0
"""The table of test jobs."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any, Callable

from benchmarks.guests import LOAD
from cli import Failure
from testbed import cache, roots
from testbed.guest import Guest
from testbed.kernels import KERNELS
from testbed.steps import step

from . import mutants, score, series
from .score import Score
from .selftests import kselftests, one_test

Job = Callable[[], Score]

PYTEST = "python3 -m pytest -q -p no:cacheprovider --tb=short"
SOAK_SECONDS = 1200


def _guest(kernel: str, script: str, **options: Any) -> Job:
    return lambda: score.in_guest(Guest(KERNELS[kernel], **options), script)


def _pytest(*names: str) -> str:
    return PYTEST + "".join(f" selftests/guest/test_{n}.py" for n in names)


def _test_bed() -> Score:
    def outcome(script: str, **options: Any) -> str:
        try:
            return score.in_guest(Guest(KERNELS["7.0"], **options), script,
                                  quiet=True).output
        except Failure as failure:
            return str(failure)

    return score.total([
        score.of_check(expected in outcome(script, **options), what)
        for what, script, options, expected in (
            ("a daemon does not hold the guest up", "sleep 999 & echo bye",
             {"timeout": 120}, "bye\n"),
            ("a hang is a failure", "sleep 999", {"timeout": 5},
             "still running"),
            ("a kernel warning is a failure",
             "echo '<3>WARNING: test' >/dev/kmsg", {}, "reported a problem"),
            ("a sudden stop is a failure", "busybox reboot -f", {},
             "stopped before"))])


def _install() -> Score:
    old = KERNELS["6.12"].folder() / "build"
    with tempfile.TemporaryDirectory(dir=cache.top()) as folder:
        step("building the deb", roots.in_toolbox(["make", "deb",
                                                   f"O={folder}"]))
        deb, origin = next(Path(folder).iterdir()), Path(folder, "origin.git")
        # A worktree's objects are elsewhere, where the guest cannot see them.
        step("exporting the last commit", [
            "git", "clone", "--bare", "--depth=1", cache.PROJECT.as_uri(),
            origin])
        return _guest("stock", _pytest("install"), systemd=True, timeout=3600,
                      env={"DEB": str(deb), "ORIGIN": origin.as_uri(),
                           "OLD_HEADERS": str(old),
                           "OLD_RELEASE": KERNELS["6.12"].release()})()


def _arm64_smoke() -> Score:
    script = (f"{LOAD}; ab run --preset smoke --arms lazy,eager,grace /tmp/ab;"
              " [ $(grep -l '\"valid\": true' /tmp/ab/runs/*/run.json | wc -l)"
              " -eq 6 ]; echo '1 passed, 0 failed, 0 skipped'")
    return _guest("stock-arm64", script)()


CI: dict[str, Job] = {
    "host": lambda: score.in_toolbox([*PYTEST.split(), "selftests/host"]),
    "test-bed": _test_bed,
    "7.0": _guest("7.0", kselftests()),
    "7.0-latency": _guest("7.0", kselftests("latency"), cpus=1, icount=True),
    "7.0-tools": _guest("7.0", _pytest("shieldctl", "doctor", "ab")),
    "7.0-debug": _guest("7.0-debug", kselftests(
        "interface members model modes trace workload regression stress "
        "failslab lockdown")),
    "stock-arm64": _guest("stock-arm64", kselftests()),
}

ALL: dict[str, Job] = {
    **CI,
    "7.0-arm64": _guest("7.0-arm64", kselftests()),
    "stock": _guest("stock", kselftests()),
    "arm64-latency": _guest("stock-arm64", kselftests("latency"), cpus=1,
                            icount=True),
    # Documentation/testing.rst says why it leaves so much out.
    "16-cpus": _guest(
        "7.0-debug", kselftests("stress", cpus="0,7,15"), cpus=16,
        env={"KSELFTEST_STRESS_TEST_ARGS": "-T preemption_model_flips"}),
    "limit": _guest("7.0", kselftests("limit")),
    "low-resolution": _guest("7.0", _pytest("low_resolution"),
                             append="highres=off"),
    "6.12": _guest("6.12", _pytest("doctor")),
    "install": _install,
    "rpm": _guest("stock",
                  f"{PYTEST} selftests/host/test_build.py::test_rpm_builds"),
    "smoke": _guest("7.0", _pytest("smoke"), memory_mb=8192,
                    append="hugepagesz=1G hugepages=1"),
    "arm64-smoke": _arm64_smoke,
    "mutants": mutants.check,
    "rfc": series.check,
}

JOBS: dict[str, Job] = {
    **ALL,
    "soak": _guest("7.0-debug", one_test("stress", "reload_and_hotplug"),
                   timeout=3 * SOAK_SECONDS,
                   env={"PREEMPT_SHIELD_SOAK_SECONDS": str(SOAK_SECONDS)}),
}
