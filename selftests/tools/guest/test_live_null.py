# SPDX-License-Identifier: GPL-2.0
import time


def test_twenty_trials_with_nothing_to_fix(ctl, shield, spawn):
    pid = spawn("clocksweep", "--backends", 6, "--work", 30000, "--duration",
                600, "--prefault").pid
    time.sleep(0.3)
    verdicts = [ctl("trial", "--tree", pid, 2)["verdict"] for _ in range(20)]
    print(verdicts)
    assert verdicts.count("helps") + verdicts.count("hurts") <= 2
