# SPDX-License-Identifier: GPL-2.0
"""The released names that take the module, or root, to see."""

import json
import os
import re
from pathlib import Path

EVENTS = Path("/sys/kernel/tracing/events/preempt_shield")


def first_words(text):
    return re.findall(r"^\w+", text, re.M)


def test_module(shield, released):
    for folder in (shield, "/sys/kernel/debug/preempt_shield"):
        released.check("module files", os.listdir(folder))
    released.check("module parameters",
                   os.listdir("/sys/module/preempt_shield/parameters"))
    released.check("modes", re.findall(r"\w+", (shield / "mode").read_text()))
    released.check("counters", first_words((shield / "stats").read_text()))
    released.check("status lines",
                   first_words((shield / "status").read_text()))


def test_tracepoints(shield, released):
    kinds = [kind for kind in released.kinds if kind.startswith("tracepoint ")]
    assert len(kinds) >= 6
    for kind in kinds:
        layout = (EVENTS / kind.split()[1] / "format").read_text()
        released.check(kind, re.findall(r"field:.* (\w+);\s+offset", layout))


def test_shieldctl(run, ctl, shield, released):
    for command in ("status", "stat", "doctor"):
        released.check(f"shieldctl {command} keys", ctl(command))
    released.check("shieldctl set keys", ctl("set", "mode=grace"))
    released.check("metrics", first_words(run("shieldctl", "metrics").stdout))


def test_stored_runs(run, shield, tmp_path, released):
    run("shield-ab", "run", "--workload", "clocksweep", "--arms", "grace",
        "--rounds", 1, "--duration", 1, tmp_path)
    record = json.loads((tmp_path / "runs/001-grace/run.json").read_text())
    released.check("run.json keys", record)
    released.check("run.json metrics", record["metrics"])
    released.check("run.json environment", record["environment"])
