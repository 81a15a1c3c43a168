# SPDX-License-Identifier: GPL-2.0
"""Trials of loads that the shield cannot affect. These need simulated time."""

import time
from pathlib import Path

import pytest

TRIALS = 20


def check_seldom_wrong(trials):
    verdicts = [tried["verdict"] for tried in trials]
    print(verdicts)
    assert verdicts.count("helps") + verdicts.count("hurts") <= TRIALS // 20
    # A trial that sees nothing is never wrong.
    assert not [tried for tried in trials if "idle" in tried["reason"]]
    return verdicts


def test_judged_by_sleeps(ctl, shield, spawn):
    pid = spawn("clocksweep", "--backends", 6, "--work", 30000, "--duration",
                600, "--prefault").pid
    time.sleep(0.3)
    verdicts = check_seldom_wrong([ctl("trial", "--tree", pid, 2)
                                   for _ in range(TRIALS)])
    assert verdicts.count("no effect") >= TRIALS * 0.8


@pytest.mark.parametrize("pace", ["steady", "drifting", "bursty"])
def test_judged_by_work(ctl, shield, spawn, until, tmp_path, pace):
    count = tmp_path / "count"
    pid = spawn("python3", Path(__file__).with_name("worker.py"), pace,
                count).pid
    until(lambda: count.exists() and count.read_text())
    trials = [ctl("trial", "--pid", pid, "--counter", f"cat {count}", 2)
              for _ in range(TRIALS)]
    verdicts = check_seldom_wrong(trials)
    assert all(tried["work_per_second"]["without"] > 500 for tried in trials)
    assert pace != "steady" or verdicts.count("no effect") >= TRIALS * 0.8
