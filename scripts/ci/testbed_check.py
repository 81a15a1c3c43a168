# SPDX-License-Identifier: GPL-2.0
"""Tests of the test bed itself, since every other result rests on it."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from typing import Iterator

from shield_ab.cli import Failure
from testbed.guest import Guest, run
from testbed.kernels import KERNELS
from testbed.lockstep import Model

from . import score
from .guest_scripts import one_program
from .score import Score


def _outcome(guest: Guest, script: str) -> str:
    try:
        return score.in_guest(guest, script, quiet=True).output
    except Failure as failure:
        return str(failure)


def verdicts() -> Score:
    guest = Guest(KERNELS["stock-arm64"], bare=True, timeout=300)
    return score.total([
        score.of_check("bye\n" in _outcome(guest, "sleep 999 & echo bye"),
                       "a daemon does not hold the guest up"),
        score.of_check(
            "bye\n" in _outcome(replace(guest, lockstep=Model()),
                                "sleep 700; echo bye"),
            "a simulated guest outlives its disk's timer of ten minutes"),
        score.of_check(
            "still running" in _outcome(replace(guest, timeout=5),
                                        "sleep 999"),
            "a hang is a failure"),
        score.of_check(
            "reported a problem" in _outcome(
                guest, "echo '<3>WARNING: test' >/dev/kmsg"),
            "a kernel warning is a failure"),
        score.of_check(
            "stopped before" in _outcome(guest, "busybox reboot -f"),
            "a sudden stop is a failure")])


@contextlib.contextmanager
def _busy_host() -> Iterator[None]:
    hogs = [subprocess.Popen([sys.executable, "-c", "while True: pass"])
            for _ in os.sched_getaffinity(0)]
    try:
        yield
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()


def _contended_ns(output: str) -> int:
    """Read what simulator_test's fight over one cache line took."""
    return int(output.partition("contended_ns ")[2].split()[0])


def simulator() -> Score:
    guest = Guest(KERNELS["stock-arm64"], cpus=16,
                  lockstep=Model(kernel_line_ns=100))
    idle = score.in_guest(guest, one_program("simulator"))
    if idle.failed:
        return idle
    with _busy_host():
        busy = score.in_guest(guest, one_program("simulator"))
    if busy.failed:
        return busy
    moved = _contended_ns(busy.output) / _contended_ns(idle.output) - 1
    return score.total([idle, busy, score.of_check(
        abs(moved) < 0.03, f"host load moves a result by {moved:.2%}")])


def _sweep_with_long_spins(*options: str) -> dict[str, float]:
    """With so slow an isb, every spin outlasts its time slice."""
    guest = Guest(KERNELS["stock-arm64"], cpus=2, bare=True,
                  lockstep=Model(isb_ns=10_000))
    with tempfile.TemporaryFile() as printed:
        if run(guest, ["clocksweep", "--json", "--backends", "6", "--work",
                       "30000", "--duration", "0.5", *options], printed):
            raise Failure("clocksweep failed")
        printed.seek(0)
        return dict(json.load(printed))


def spin_share() -> Score:
    """The line cost is chosen by this figure, so it must miss no spinning."""
    stalled = _sweep_with_long_spins()
    lost = 1 - stalled["tps"] / _sweep_with_long_spins("--prefault")["tps"]
    spinning = stalled["spin_share"]
    return score.of_check(
        lost > 0.1 and abs(spinning - lost) < 0.05,
        f"{spinning:.0%} of spinning explains {lost:.0%} less throughput")
