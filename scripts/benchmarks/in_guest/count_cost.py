# SPDX-License-Identifier: GPL-2.0
"""Under --icount, measure instructions and a neighbour's latency, as JSON."""

from __future__ import annotations

import json
import os
import re
import subprocess
from pathlib import Path

from shield_ab import journal
from shield_ab.machine import SHIELD
from shield_ab.workloads import process

PROGRAMS = Path(os.environ["PS_BUILD"]) / "selftests"
CROWD = 10_000
JOIN = f'echo $$ > {SHIELD}/pids && exec "$@"'

Table = dict[str, dict[str, float]]


def _figures(*command: str | Path) -> dict[str, float]:
    output = subprocess.check_output(command, text=True)
    return {name: float(value)
            for name, value in map(str.split, output.splitlines())}


def _instructions(member: bool = False, crowd: int = 0) -> dict[str, float]:
    return _figures(*(["sh", "-c", JOIN, "sh"] if member else []),
                    PROGRAMS / "cost_bench", str(crowd))


def _latency() -> dict[str, float]:
    """Run cyclictest beside a hog, which is a member if there is a module."""
    found = {}
    with journal.scope():
        cgroup = journal.make_cgroup("hog")
        if SHIELD.exists():
            journal.put(SHIELD / "cgroups", "/hog", undo="-/hog")
        hog = process.Context(cgroup=cgroup).start([PROGRAMS / "hog_bench"],
                                                   Path(os.devnull))
        for name, policy in (("fair", "--policy=other"), ("fifo", "-p1")):
            output = subprocess.check_output(
                ["cyclictest", "-q", "-i1700", "-l400", "--default-system",
                 policy], text=True, stderr=subprocess.STDOUT)
            for kind, value in re.findall(r"(Avg|Max): *(\d+)", output):
                found[f"{name} {kind.lower()}"] = float(value)
    hog.wait()
    return found


def _module(instructions: Table, latency: Table) -> None:
    subprocess.check_call(["insmod", os.environ["PREEMPT_SHIELD_KO"]])
    for mode in ("eager", "grace"):
        (SHIELD / "mode").write_text(mode)
        latency[mode] = _latency()

    instructions["no members"] = _instructions()
    instructions["member"] = _instructions(member=True)
    instructions["member of 10,000"] = _instructions(True, CROWD)

    with subprocess.Popen(["sleep", "1000"]) as other:
        (SHIELD / "pids").write_text(str(other.pid))
        instructions["non-member"] = _instructions()
        (SHIELD / "mode").write_text("eager")
        instructions["non-member, eager"] = _instructions()
        instructions["member, eager"] = _instructions(member=True)
        other.kill()


def with_module() -> dict[str, Table]:
    with journal.exclusive():
        instructions, latency = {"lazy": _instructions()}, {"lazy": _latency()}
        _module(instructions, latency)
    return {"instructions": instructions, "latency_us": latency}


if __name__ == "__main__":
    print(json.dumps(with_module()))
