# SPDX-License-Identifier: GPL-2.0
"""The released names that can be seen without a guest."""

import json
import re
from pathlib import Path

FIXTURES = Path(__file__).parent / "fixtures"


def test_commands_and_flags(run, top, programs, released):
    commands = [kind.split()[1:] for kind in released.kinds
                if kind.startswith("flags ")]
    assert len(commands) > 15
    for name, *action in commands:
        folder = programs if (programs / name).exists() else top / "scripts"
        usage = run(folder / name, *action, "--help").stdout
        released.check(" ".join(["flags", name, *action]),
                       re.findall(r"--[a-z][a-z-]*", usage))


def test_choices(run, top, released):
    def words(*argv):
        return run(*argv, cwd=top).stdout.split()

    released.check("make targets", words("make", "help"))
    released.check("arms", words("scripts/shield-ab", "arms"))


def test_json_of_ab(run, top, tmp_path, released):
    def ab(*args, status=0):
        return json.loads(run(top / "scripts/shield-ab", *args, "--json",
                              status=status).stdout)

    report = ab("report", FIXTURES / "results-v1")
    released.check("shield-ab report keys", report)
    released.check("shield-ab metrics", report["metrics"])
    released.check("shield-ab row keys", report["metrics"]["tps"]["grace"])
    released.check("shield-ab parse keys",
                   ab("parse", FIXTURES / "pg17-complete.log"))
    outline = ab("run", "--dry-run", tmp_path, status=1)
    released.check("shield-ab outline keys", outline)
    released.check("shield-ab plan keys", outline["plan"])


def test_json_of_clocksweep(run, programs, released):
    released.check("clocksweep keys", json.loads(run(
        programs / "clocksweep", "--json", "--duration", 0.05).stdout))
