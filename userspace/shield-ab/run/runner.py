# SPDX-License-Identifier: GPL-2.0
"""Check a plan, then do each run that its folder does not have yet."""

from __future__ import annotations

import contextlib
import datetime
import os
import resource
import shutil
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import Iterator, NamedTuple

from .. import journal, machine
from ..arms import ARMS, CLOCKSWEEP, COMMAND, POSTGRESQL, Invalid, Unavailable
from ..cli import Failure
from ..decoding import read_text
from ..plan import Plan, option
from ..records import Outline, Run, kernel_of
from ..results import Kind, Results, claimed, save
from ..terminal import say
from ..workloads import perf
from ..workloads.clocksweep import Clocksweep
from ..workloads.command import Command
from ..workloads.interface import Measurement, Trial, Workload
from ..workloads.postgresql import Postgresql
from . import disk, kernel_state

# What a new results folder may hold already.
HARMLESS = {"ab-clusters", "lost+found", "ab.json.partial"}
SCRIPT_LIMIT_MB = 1
LOAD_CGROUP = "preempt_shield-load"
# A stalled lock holder costs little unless many others wait for it.
FEWEST_CPUS = 32


class Step(NamedTuple):
    kind: Kind
    round: int
    arm: str


def clock(seconds: float) -> str:
    return str(datetime.timedelta(seconds=round(seconds)))


def doubt_lines(doubts: list[str]) -> list[str]:
    if not doubts:
        return ["Nothing known keeps the regression from showing here."]
    return ["The regression cannot be shown here as it was reported:",
            *(f"- {doubt}" for doubt in doubts)]


def _workload(plan: Plan, data: Path, results: Results) -> Workload:
    if plan.workload == CLOCKSWEEP:
        return Clocksweep(plan)
    if plan.workload == COMMAND:
        return Command(plan)
    return Postgresql(plan, data, results.script)


def _note(record: Run, found: Measurement) -> None:
    record["metrics"] = found.metrics
    if found.progress is not None:
        record["progress"] = found.progress
    if found.window:
        record["window"] = list(found.window)
    if found.postgresql:
        record["postgresql"] = found.postgresql


class Runner:
    def __init__(self, results: Results, plan: Plan, data: Path | None,
                 profile: bool) -> None:
        self._results, self._plan, self._profile = results, plan, profile
        self._data = (data or results.folder).resolve() / "ab-clusters"
        self.workload = _workload(plan, self._data, results)
        self._begun = results.arms_begun()
        self._unavailable: dict[str, str] = {}
        for name in plan.arm_names:
            try:
                kernel_state.check_available(ARMS[name])
                self.workload.check_available(ARMS[name])
            except Unavailable as reason:
                self._unavailable[name] = str(reason)

    def _unfinished(self) -> list[Step]:
        steps = [Step("runs", *run) for run in self._plan.order()]
        if self._profile:
            steps += [Step("profiles", 1, arm) for arm in self._plan.arm_names]
        return [step for step in steps if
                not (self._results.run_folder(*step) / "run.json").exists()]

    def _remaining(self) -> list[Step]:
        return [step for step in self._unfinished()
                if step.arm not in self._unavailable]

    def _lost_arms(self) -> list[str]:
        """Name each arm that was begun, and that this boot cannot finish."""
        owed = self._begun & {step.arm for step in self._unfinished()}
        return [f"{self._results.folder} was started with the arm {name}, "
                f"which {reason}"
                for name, reason in self._unavailable.items() if name in owed]

    def _other_kernels(self) -> set[str]:
        """Name the builds that finished runs are from, except this one."""
        here = os.uname()
        builds = map(kernel_of, self._results.records(self._plan)[0])
        return set(builds) - {"", f"{here.release} {here.version}"}

    def _leftovers(self) -> list[Path]:
        """List the folders that are deleted before anything is written."""
        steps = [*(Step("runs", *run) for run in self._plan.order()),
                 *(Step("profiles", 1, arm) for arm in self._plan.arm_names)]
        folders = [self._results.run_folder(*step) for step in steps]
        return [*self.workload.leftovers(),
                *(one for one in folders if not (one / "run.json").exists())]

    def _disk(self) -> Path:
        return next(path for path in self._data.parents if path.exists())

    def _disk_mb(self) -> int:
        return max(0, self.workload.disk_mb() -
                   disk.freed_mb(self._disk(), self._leftovers()))

    def _changes_since(self, started: Plan) -> list[str]:
        """List the options that differ, and that would make runs unlike."""
        plan = replace(self._plan, timeout=started.timeout)
        if plan.rounds > started.rounds:
            plan = replace(plan, rounds=started.rounds)
        return [f"{option(name)} {value}"
                for name, value in asdict(started).items()
                if getattr(plan, name) != value]

    def _folder_problems(self) -> list[str]:
        folder, started = self._results.folder, self._results.plan()
        if started:
            changes = self._changes_since(started)
            if changes:
                return [f"{folder} was started with {', '.join(changes)}: "
                        "keep that, or use a new folder"]
            if self._results.unknown_settings():
                return [f"{folder} was started by a later shield-ab: upgrade "
                        "this one"]
        elif folder.exists() and set(os.listdir(folder)) - HARMLESS:
            return [f"{folder} holds other files: use a new folder"]
        return []

    def _script_problems(self) -> list[str]:
        """Runs use the folder's copy, so that every one has the same text."""
        script, copy = self._plan.own_script, self._results.script
        if not script or self._plan.workload != POSTGRESQL:
            return []
        if not script.is_file():
            return [] if copy.exists() else [
                f"--script: {script} is neither a file nor a built-in script"]
        text = read_text(script, SCRIPT_LIMIT_MB)
        if copy.exists() and text != read_text(copy, SCRIPT_LIMIT_MB):
            return [f"{script} has changed since it was copied to {copy}: "
                    "put it back, or use a new folder"]
        return []

    def doubts(self) -> list[str]:
        found = [f"the arm {name} {self._unavailable[name]}"
                 for name in ("lazy", "none") if name in self._unavailable]
        cpus = len(os.sched_getaffinity(0))
        if cpus < FEWEST_CPUS:
            found.append(f"{cpus} CPUs are too few for throughput to suffer: "
                         f"use a machine with {FEWEST_CPUS} or more")
        if self._remaining():
            found += [f"runs so far are from another kernel, {build}, and "
                      "will not be compared with this one's: boot that "
                      "kernel, or use a new folder"
                      for build in sorted(self._other_kernels())]
        return found + self.workload.doubts()

    def problems(self, for_runs: bool = True) -> list[str]:
        found = (self._folder_problems() + self._script_problems() +
                 self.workload.problems())
        needed_mb = self._disk_mb()
        free_mb = shutil.disk_usage(self._disk()).free // 2**20
        if needed_mb > free_mb:
            found.append(f"{needed_mb} MB of disk are needed, and "
                         f"{self._disk()} has {free_mb} MB")
        if not for_runs:
            return found
        found += self._lost_arms()
        if os.geteuid():
            found.append("changing kernel settings needs root")
        if not (machine.CGROUPS / "cgroup.controllers").exists():
            found.append(f"cgroup v2 is not mounted at {machine.CGROUPS}")
        if self._profile and perf.why_no_profile():
            found.append(f"--perf cannot work: {perf.why_no_profile()}")
        if len(self._unavailable) == len(self._plan.arm_names):
            found.append("this boot can give none of the arms")
        return found

    def outline(self) -> Outline:
        steps = self._remaining()
        preparing, overhead = self.workload.overhead_seconds()
        return {
            "plan": asdict(self._plan), "unavailable": self._unavailable,
            "runs": [name if kind == "runs" else f"{name} (profiled)"
                     for kind, _, name in steps],
            "seconds": round(preparing + len(steps) *
                             (self._plan.expected_seconds + overhead)),
            "disk_mb": self._disk_mb(), "problems": self.problems(),
            "doubts": self.doubts()}

    def _measure(self, step: Step, folder: Path) -> Run:
        """Call in journal.scope()."""
        plan, arm, samples = self._plan, ARMS[step.arm], folder / "perf.data"
        profiled = step.kind == "profiles"
        profiler = perf.profiler(samples, plan.short) if profiled else ()
        huge_mb = self.workload.shared_mb(arm) if arm.pages.reserved_kb else 0

        cgroup = kernel_state.apply(arm, plan, huge_mb)
        trial = Trial(arm, plan.seed + step.round, cgroup,
                      journal.make_cgroup(LOAD_CGROUP), folder, profiler)
        if plan.late and arm.needs_module:
            trial = replace(trial, late=lambda: kernel_state.add_members(arm))
        else:
            kernel_state.add_members(arm)
        record: Run = {
            "arm": arm.name, "round": step.round, "valid": True,
            "reason": None, "started": time.strftime("%FT%TZ", time.gmtime()),
            "environment": machine.environment(), "metrics": {}}
        before = kernel_state.shield_counters()
        try:
            _note(record, self.workload.run(trial))
            record["metrics"]["server_cpu_s"] = machine.cpu_seconds(cgroup)
            record["shield"] = kernel_state.shield_growth(before)
            kernel_state.verify(arm, plan, record["shield"])
        except Invalid as reason:
            say(f"that run is invalid: {reason}")
            record["valid"] = False
            record["reason"] = str(reason)
            record["metrics"] = {}
        if profiled and record["valid"]:
            record["profile"] = perf.profile(samples, record.get("window", ()))
        return record

    def _run_all(self) -> None:
        start, done = time.monotonic(), 0
        expected = (self._plan.expected_seconds +
                    self.workload.overhead_seconds()[1])
        while steps := self._remaining():
            kind, number, name = steps[0]
            each = (time.monotonic() - start) / done if done else expected
            say(f"{'round ' + str(number) if kind == 'runs' else 'profile'}, "
                f"{name}: {len(steps)} to go, ETA {clock(each * len(steps))}")
            folder = self._results.run_folder(*steps[0])
            folder.mkdir(parents=True)
            try:
                # Saved first, so that no failure to clean up can lose it.
                with journal.scope():
                    save(folder / "run.json", self._measure(steps[0], folder))
            except Unavailable as reason:
                shutil.rmtree(folder)
                self._unavailable[name] = str(reason)
                if lost := self._lost_arms():
                    raise Failure(lost[0]) from None
                say(f"{name} {reason}")
                self._results.save_unavailable(self._unavailable)
                continue
            done += 1

    def _check(self, for_runs: bool) -> None:
        problems = self.problems(for_runs)
        if problems:
            raise Failure("cannot start:\n  " + "\n  ".join(problems))

    @contextlib.contextmanager
    def _started(self, for_runs: bool) -> Iterator[None]:
        """Check, claim the folders, and do the long steps that runs share."""
        self._check(for_runs)
        os.umask(0o022)
        with contextlib.ExitStack() as claims:
            claims.enter_context(claimed(self._results.folder))
            if self._plan.workload == POSTGRESQL:
                claims.enter_context(claimed(self._data))
            for folder in self._leftovers():
                if folder.exists():
                    shutil.rmtree(folder)
            self._results.save_plan(self._plan)
            if for_runs:  # Before the loading, which a reboot may cut short.
                self._results.save_unavailable(self._unavailable)
            script = self._plan.own_script
            if script and script.is_file():
                self._results.script.write_text(
                    read_text(script, SCRIPT_LIMIT_MB), encoding="utf-8")
            files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
            resource.setrlimit(resource.RLIMIT_NOFILE, (files, files))
            if not for_runs or self._remaining():
                self.workload.prepare()
            yield

    def prepare(self) -> None:
        with self._started(for_runs=False):
            say("the data is ready")

    def _say_what_is_lacking(self) -> None:
        for line in doubt_lines(self.doubts()):
            say(line)
        for name, reason in self._unavailable.items():
            say(f"{name} {reason}")
        if self._plan.workload == POSTGRESQL and perf.why_no_sleep_counts():
            say("backoff sleeps will not be counted, as that needs perf and "
                f"the system calls' tracepoints: {perf.why_no_sleep_counts()}")

    def run(self) -> None:
        if os.geteuid():
            self._check(for_runs=True)  # says all that is missing
        with journal.exclusive():
            self._say_what_is_lacking()
            with self._started(for_runs=True):
                (self._results.folder / f"config-{os.uname().release}"
                 ).write_text(machine.kernel_config())
                self._run_all()
