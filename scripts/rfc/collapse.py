# SPDX-License-Identifier: GPL-2.0
"""Find, in a trace of the collapse, one preempted holder causing the next.

The inputs are clocksweep's log of preempted holds and ftrace's text, both on
CLOCK_MONOTONIC. Times are in microseconds.
"""

from __future__ import annotations

import collections
import re
from pathlib import Path
from typing import Mapping, NamedTuple, Sequence, TypedDict

from shield_ab.cli import Failure
from shield_ab.results import load

# Less than a hold takes, so nobody else had the lock in between.
HANDOVER_US = 2
STORY_HOLDS = 3
LINE = re.compile(r"\[(\d+)\] \S+ +([\d.]+): (\w+): (.*)")


class Hold(NamedTuple):
    pid: int
    cpu: int
    start: float
    end: float


class Event(NamedTuple):
    time: float
    name: str
    cpu: int  # where it was recorded
    fields: Mapping[str, str]


class Collapse(TypedDict):
    acquisitions: int
    preempted: int
    preempted_next: int  # holds preempted right after a preempted one
    story: list[tuple[float, int, str]]  # time, CPU, what happened


def _holds(log: Path) -> list[Hold]:
    rows = (map(int, line.split()) for line in log.read_text().splitlines())
    return sorted((Hold(pid, cpu, start / 1000, end / 1000)
                   for pid, cpu, start, end in rows),
                  key=lambda hold: hold.start)


def _events(trace: Path) -> dict[int, list[Event]]:
    """Return each CPU's own events, and the wakeups aimed at it."""
    by_cpu = collections.defaultdict(list)
    for cpu, time, name, rest in LINE.findall(trace.read_text()):
        fields = dict(re.findall(r"(\w+)=(\S+)", rest))
        by_cpu[int(fields.get("target_cpu", cpu))].append(
            Event(float(time) * 1e6, name, int(cpu), fields))
    return by_cpu


def _tell(hold: Hold, name: str, events: Mapping[int, list[Event]]
          ) -> list[tuple[float, int, str]]:
    """Tell it, if only a remote wakeup and a fault's exit can explain it."""
    for cpu, seen in events.items():
        for before, switch in zip(seen, seen[1:]):
            if (hold.start <= switch.time <= hold.end and
                    switch.fields.get("prev_pid") == str(hold.pid) and
                    switch.fields["prev_state"] == "R" and
                    before.name == "sched_wakeup" and before.cpu != cpu and
                    before.time < hold.start):
                return [
                    (before.time, before.cpu,
                     f"wakes a task on CPU {cpu}, where {name} runs; no IPI"),
                    (hold.start, cpu, f"{name} takes the lock, and faults"),
                    (switch.time, cpu, f"{name} is switched out"),
                    (hold.end, hold.cpu, f"{name} runs again, and unlocks")]
    return []


def _follows(first: Hold, second: Hold) -> bool:
    return second.start - first.end < HANDOVER_US


def _story(holds: Sequence[Hold], events: Mapping[int, list[Event]]
           ) -> list[tuple[float, int, str]]:
    """Tell the first chain of holds in which every link is that plain."""
    for at in range(len(holds) - STORY_HOLDS + 1):
        chain = holds[at:at + STORY_HOLDS]
        if not all(map(_follows, chain, chain[1:])):
            continue
        parts = [_tell(hold, name, events) for hold, name in zip(chain, "ABC")]
        if all(parts):
            lines = sorted(line for part in parts for line in part)
            return [(round(time - lines[0][0]), cpu, what)
                    for time, cpu, what in lines]
    raise Failure(f"the trace has no {STORY_HOLDS} preempted holds in a row")


def analyse(folder: Path) -> Collapse:
    holds = _holds(folder / "holds.txt")
    return {"acquisitions": load(folder / "clocksweep.json")["acquisitions"],
            "preempted": len(holds),
            "preempted_next": sum(map(_follows, holds, holds[1:])),
            "story": _story(holds, _events(folder / "trace.txt"))}
