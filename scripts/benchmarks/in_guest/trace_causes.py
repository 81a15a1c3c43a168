# SPDX-License-Identifier: GPL-2.0
"""Tell why each lock holder was descheduled, and print that as JSON.

clocksweep logs when it lost the CPU under the lock, and ftrace tells what
happened on that CPU just before.
"""

from __future__ import annotations

import bisect
import collections
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from shield_ab import journal
from shield_ab.arms import ARMS
from shield_ab.plan import Plan
from shield_ab.run import kernel_state

TRACE = Path("/sys/kernel/tracing/instances/causes")
EVENTS = ("sched/sched_switch", "timer/hrtimer_expire_entry",
          "preempt_shield/shield_deny", "irq_vectors/reschedule_entry",
          "ipi/ipi_entry")
TIMERS = {"hrtick": "HRTICK", "tick_nohz_handler": "tick",
          "grant_expired": "grant expired"}
AT_FAULT = "lazy, at the fault's end"


def _cause(window: list[str]) -> str:
    """Name the cause of the switch that ends these lines."""
    state = re.search(r"prev_state=(\S+)", window[-1])
    if state and not state[1].startswith("R"):
        return "the fault slept"
    hard = bool(state and state[1] == "R+")
    for line in reversed(window[:-1]):
        timer = re.search(r"function=(\w+)", line)
        if timer and timer[1] in TIMERS:
            return TIMERS[timer[1]]
        if "shield_deny" in line:
            return "grant denied: " + line.rpartition("=")[2]
        if not hard:
            return "other interrupt in user mode"
    return "other hard reschedule" if hard else AT_FAULT


def _trace(arm: str, plan: Plan, log: str) -> Any:
    with journal.exclusive():
        cgroup = kernel_state.apply(ARMS[arm], plan, 0)
        for name, value in (("trace_clock", "mono"), ("tracing_cpumask", "2"),
                            ("buffer_size_kb", "32768")):
            (TRACE / name).write_text(value)
        for event in EVENTS:
            if (TRACE / "events" / event).exists():
                (TRACE / "events" / event / "enable").write_text("1")
        result = subprocess.check_output(
            ["clocksweep", "--json", "--cgroup", str(cgroup), "--log", log,
             "--duration", str(plan.duration), *plan.sweep_options.split()])
        (TRACE / "tracing_on").write_text("0")
    return json.loads(result)


def measure(arm: str, plan: Plan) -> dict[str, Any]:
    TRACE.mkdir()
    with tempfile.NamedTemporaryFile("r") as log:
        result = _trace(arm, plan, log.name)
        holds = [[int(word) for word in line.split()] for line in log]
    lines = [line.strip() for line in (TRACE / "trace").read_text().split("\n")
             if line and line[0] != "#"]
    TRACE.rmdir()
    times = [float(line.partition(": ")[0].rpartition(" ")[2])
             for line in lines]

    causes: collections.Counter[str] = collections.Counter()
    for pid, _, start, end in holds:
        first = bisect.bisect_left(times, start / 1e9 - 1e-6)
        last = bisect.bisect_right(times, end / 1e9)
        switch = next((i for i in range(first, last)
                       if f"prev_pid={pid} " in lines[i]), None)
        causes[_cause(lines[first:switch + 1]) if switch else "unknown"] += 1
    return {"acquisitions": result["acquisitions"],
            "causes": dict(causes.most_common())}


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1], Plan(**json.loads(sys.argv[2])))))
