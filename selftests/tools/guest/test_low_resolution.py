# SPDX-License-Identifier: GPL-2.0
"""For a guest booted with highres=off."""

import os


def test_grace_is_refused(run):
    module = os.environ["PREEMPT_SHIELD_KO"]
    run("insmod", module, status=1)
    assert "high-resolution timers" in run("dmesg").stdout
    run("insmod", module, "mode=eager")
    assert "use eager" in run("shieldctl", "mode", "grace", status=1).stderr
