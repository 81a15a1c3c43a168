# SPDX-License-Identifier: GPL-2.0
"""Find, in a trace of the collapse, one preempted holder causing the next.

The inputs are clocksweep's log of preempted holds and ftrace's text, both on
CLOCK_MONOTONIC. Times are in microseconds.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import Callable, Mapping, NamedTuple, Sequence, TypedDict

from shield_ab.cli import Failure

LINE = re.compile(r"\[(\d+)\] (\S+) +([\d.]+): (\w+): (.*)")

Story = list[tuple[float, int, str]]  # the time, the CPU, and what happened


class Hold(NamedTuple):
    pid: str
    cpu: int
    start: float
    end: float


class Event(NamedTuple):
    time: float
    name: str
    cpu: int
    in_interrupt: bool
    fields: Mapping[str, str]

    @property
    def target(self) -> int:
        return int(self.fields.get("target_cpu", self.cpu))


class Collapse(TypedDict):
    preempted: int
    after_backoff: int  # how many of those had slept for the lock
    stalled_share: float  # of the time from the first of them to the last
    story: Story


def _holds(log: Path) -> list[Hold]:
    rows = map(str.split, log.read_text().splitlines())
    return sorted((Hold(pid, int(cpu), int(start) / 1000, int(end) / 1000)
                   for pid, cpu, start, end in rows),
                  key=lambda hold: hold.start)


def _events(trace: Path) -> list[Event]:
    return [Event(float(time) * 1e6, name, int(cpu), "h" in flags,
                  dict(re.findall(r"(\w+)=(\S+)", rest)))
            for cpu, flags, time, name, rest in
            LINE.findall(trace.read_text())]


def _last(events: Sequence[Event], before: float,
          matches: Callable[[Event], bool]) -> Event:
    for event in reversed(events):
        if event.time < before and matches(event):
            return event
    raise Failure("the trace starts too late: its buffers were too small")


class Preemption:
    """What led up to one holder's loss of its CPU."""

    def __init__(self, hold: Hold, events: Sequence[Event]) -> None:
        def naming_it(field: str, before: float) -> Event:
            return _last(events, before,
                         lambda event: event.fields.get(field) == hold.pid)

        self.hold = hold
        self.left = naming_it("prev_pid", hold.end)
        self.woke = naming_it("pid", hold.start)
        self.slept = naming_it("prev_pid", self.woke.time)
        self.ran = naming_it("next_pid", hold.start)
        self.cause = _last(events, self.left.time,
                           lambda event: event.target == self.left.cpu)

    @property
    def after_backoff(self) -> bool:
        """A backend sets a timer for nothing else."""
        return self.woke.in_interrupt

    @property
    def is_plain(self) -> bool:
        """Only a remote wakeup and the fault's exit can explain it."""
        return (self.left.fields["prev_state"] == "R" and
                self.cause.name == "sched_wakeup" and
                self.cause.cpu != self.left.cpu and
                self.cause.time < self.hold.start)

    def tell(self, name: str) -> Story:
        cpu = self.left.cpu
        return [(self.cause.time, self.cause.cpu,
                 f"a wakeup for CPU {cpu} flags {name}, with no IPI"),
                (self.hold.start, cpu, f"{name} takes the lock, and faults"),
                (self.left.time, cpu, f"{name} is switched out, holding it"),
                (self.hold.end, self.hold.cpu,
                 f"{name} runs again, and unlocks")]


def _story(preemptions: Sequence[Preemption]) -> Story:
    """Tell the first stall that made a waiter into the next one's holder."""
    for first, second in zip(preemptions, preemptions[1:]):
        if (first.is_plain and second.is_plain and second.after_backoff and
                first.left.time < second.slept.time < first.hold.end):
            lines = sorted([
                *first.tell("A"), *second.tell("B"),
                (second.slept.time, second.slept.cpu,
                 "B has spun for the lock, and backs off"),
                (second.ran.time, second.ran.cpu, "B spins again")])
            return [(round(time - lines[0][0]), cpu, what)
                    for time, cpu, what in lines]
    raise Failure("no stall in the trace leads plainly to the next")


def analyse(folder: Path) -> Collapse:
    holds, events = _holds(folder / "holds.txt"), _events(folder / "trace.txt")
    preemptions = [Preemption(hold, events) for hold in holds]
    story = _story(preemptions)
    stalled = sum(hold.end - hold.start for hold in holds)
    return {"preempted": len(holds),
            "after_backoff": sum(one.after_backoff for one in preemptions),
            "stalled_share": stalled / (holds[-1].end - holds[0].start),
            "story": story}
