# SPDX-License-Identifier: GPL-2.0
"""ab run: check, then do each run that the folder does not have yet."""

from __future__ import annotations

import datetime
import os
import resource
import shutil
import sys
import time
from dataclasses import asdict
from pathlib import Path

from cli import Failure

from . import machine, perf, settings, setup, store
from .arms import ARMS, CLOCKSWEEP, Invalid, Unavailable
from .clocksweep import Clocksweep
from .plan import Plan
from .postgresql import Postgresql
from .workload import Trial, Workload

Step = tuple[str, int, str]  # runs or profiles, the round, the arm


def say(message: str) -> None:
    print(f"ab: {message}", file=sys.stderr, flush=True)


def clock(seconds: float) -> str:
    return str(datetime.timedelta(seconds=round(seconds)))


class Runner:
    def __init__(self, results: store.Results, plan: Plan, data: Path | None,
                 profile: bool) -> None:
        self._results, self._plan, self._profile = results, plan, profile
        self._data = (data or results.folder).resolve() / "ab-clusters"
        self.workload: Workload = (
            Clocksweep(plan) if plan.workload == CLOCKSWEEP else
            Postgresql(plan, self._data))
        self._unavailable: dict[str, str] = {}
        for name in plan.arm_names:
            try:
                setup.check_available(ARMS[name])
                self.workload.check_available(ARMS[name])
            except Unavailable as reason:
                self._unavailable[name] = str(reason)

    def _remaining(self) -> list[Step]:
        steps = [("runs", *run) for run in self._plan.order()]
        if self._profile:
            steps += [("profiles", 1, name) for name in self._plan.arm_names]
        return [step for step in steps if step[2] not in self._unavailable and
                not (self._results.run_folder(*step) / "run.json").exists()]

    def _folder_problems(self) -> list[str]:
        folder, started = self._results.folder, self._results.plan()
        if started:
            now = asdict(self._plan)
            changed = [f"--{name.replace('_', '-')} {value}"
                       for name, value in asdict(started).items()
                       if now[name] != value and not (
                           name == "rounds" and now[name] > value)]
            if changed:
                return [f"{folder} was started with {', '.join(changed)}: "
                        "keep that, or use a new folder"]
        elif folder.exists() and {path.name for path in folder.iterdir()} - {
                "ab-clusters", "lost+found", "ab.json.partial"}:
            return [f"{folder} holds other files: use a new folder"]
        return []

    def problems(self, for_runs: bool = True) -> list[str]:
        found = self._folder_problems() + self.workload.problems()
        disk = next(path for path in self._data.parents if path.exists())
        free_mb = shutil.disk_usage(disk).free // 2**20
        if self.workload.disk_mb() > free_mb:
            found.append(f"{self.workload.disk_mb()} MB of disk are needed, "
                         f"and {disk} has {free_mb} MB")
        if not for_runs:
            return found
        if os.geteuid():
            found.append("changing kernel settings needs root")
        if not (machine.CGROUPS / "cgroup.controllers").exists():
            found.append(f"cgroup v2 is not mounted at {machine.CGROUPS}")
        if self._profile and not shutil.which("perf"):
            found.append("--perf needs perf")
        if len(self._unavailable) == len(self._plan.arm_names):
            found.append("this boot can give none of the arms")
        return found

    def outline(self) -> store.Record:
        steps = self._remaining()
        preparing, overhead = self.workload.overhead_seconds()
        return {
            "plan": asdict(self._plan), "unavailable": self._unavailable,
            "runs": [name if kind == "runs" else f"{name} (profiled)"
                     for kind, _, name in steps],
            "seconds": round(preparing + len(steps) *
                             (self._plan.duration + overhead)),
            "disk_mb": self.workload.disk_mb(), "problems": self.problems()}

    def _measure(self, step: Step, folder: Path) -> store.Record:
        kind, number, name = step
        arm, data = ARMS[name], folder / "perf.data"
        shared_mb = (self.workload.shared_mb(arm)
                     if arm.pages in setup.HUGE_PAGE_KB else 0)
        with settings.scope():
            cgroup = setup.apply(arm, self._plan, shared_mb)
            record: store.Record = {
                "arm": name, "round": number, "valid": True, "reason": None,
                "started": time.strftime("%FT%TZ", time.gmtime()),
                "environment": machine.environment(), "metrics": {}}
            before = setup.shield_counters()
            try:
                record.update(self.workload.run(Trial(
                    arm, self._plan.seed + number, cgroup, folder,
                    perf.profiler(data, self._plan.short)
                    if kind == "profiles" else ())))
                record["shield"] = {
                    key: value - before.get(key, 0)
                    for key, value in setup.shield_counters().items()
                    if key != "delay_max_ns"}
                setup.verify(arm, self._plan, record["shield"])
            except Invalid as reason:
                record.update(valid=False, reason=str(reason), metrics={})
        if kind == "profiles" and record["valid"]:
            record["profile"] = perf.profile(data, record.get("window", ()))
        return record

    def _run_all(self) -> None:
        start, done = time.monotonic(), 0
        expected = self._plan.duration + self.workload.overhead_seconds()[1]
        while steps := self._remaining():
            kind, number, name = steps[0]
            each = (time.monotonic() - start) / done if done else expected
            say(f"{'round ' + str(number) if kind == 'runs' else 'profile'}, "
                f"{name}: {len(steps)} to go, ETA {clock(each * len(steps))}")
            folder = self._results.run_folder(*steps[0])
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            try:
                record = self._measure(steps[0], folder)
            except Unavailable as reason:
                say(f"{name} {reason}")
                self._unavailable[name] = str(reason)
                self._results.save_unavailable(self._unavailable)
                shutil.rmtree(folder)
                continue
            store.save(folder / "run.json", record)
            done += 1
            if not record["valid"]:
                say(f"that run is invalid: {record['reason']}")

    def prepare(self, for_runs: bool) -> None:
        problems = self.problems(for_runs)
        if problems:
            raise Failure("cannot start:\n  " + "\n  ".join(problems))
        os.umask(0o022)
        self._results.save_plan(self._plan)
        files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (files, files))
        if not for_runs or self._remaining():
            self.workload.prepare()

    def run(self) -> None:
        if os.geteuid():
            self.prepare(for_runs=True)  # says all that is missing
        with settings.exclusive():
            for name, reason in self._unavailable.items():
                say(f"{name} {reason}")
            if self._plan.workload != CLOCKSWEEP and (
                    not perf.can_count_sleeps()):
                say("backoff sleeps will not be counted: that needs perf, "
                    "tracefs and CONFIG_FTRACE_SYSCALLS")
            self.prepare(for_runs=True)
            self._results.save_unavailable(self._unavailable)
            (self._results.folder / f"config-{os.uname().release}"
             ).write_text(machine.kernel_config())
            self._run_all()
