# SPDX-License-Identifier: GPL-2.0
"""Gather runs from folders and CSV files, and keep machines apart."""

from __future__ import annotations

import collections
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Mapping, Sequence

from ..cli import Failure
from ..plan import Plan
from ..records import Profile, Run, kernel_of
from ..results import Results
from . import csv_input, filling
from .metrics import FILLING

# What may differ between folders without making them unlike.
INCIDENTAL = ("arms", "rounds", "seed", "timeout")


@dataclass
class Source:
    """An arm is "lazy", or "lazy@LABEL" once there are several machines."""

    arms: list[str]
    runs: list[Run]
    plan: Plan | None = None
    unavailable: dict[str, str] = field(default_factory=dict)
    profiles: dict[str, Profile] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    interleaved: bool = False
    labelled: bool = False
    # A name for each set-up that a folder holds beside its first, by arm.
    apart: dict[str, str] = field(default_factory=dict)

    def base_name(self, arm: str) -> str:
        return (arm.partition("@")[0] if self.labelled else arm).lower()

    def peers(self, arm: str) -> list[str]:
        """List the arms that this one may be compared with, and itself."""
        return [other for other in self.arms
                if self.apart.get(other) == self.apart.get(arm)]

    def baseline_of(self, arm: str) -> str | None:
        """Return the first arm, or its namesake on this arm's set-up."""
        wanted = self.base_name(self.arms[0])
        return next((other for other in self.peers(arm)
                     if self.base_name(other) == wanted), None)

    def admit(self, arm: str) -> None:
        """Compare its set-up with the first, unless it has a baseline."""
        if not self.baseline_of(arm):
            for other in self.peers(arm):
                del self.apart[other]

    def kernels(self, *arms: str) -> set[str]:
        return {kernel_of(run) for run in self.runs
                if run["arm"] in arms} - {""}


def _how_it_ran(environment: Mapping[str, Any]) -> str:
    model = environment.get("lockstep")
    if isinstance(model, dict):
        more = "".join(f", {word} {model[name]} ns" for name, word in (
            ("read_ns", "read"), ("kernel_line_ns", "kernel's line"))
            if model.get(name))
        return (f"simulated in lock-step (turn {model.get('turn_ns')} ns, "
                f"line {model.get('line_ns')} ns, isb {model.get('isb_ns')} "
                f"ns{more})")
    if environment.get("emulated") is None:
        return "in QEMU, perhaps emulated"
    return "emulated" if environment["emulated"] else "not emulated"


def machine_of(run: Run) -> str:
    """Describe it in a line, which is empty for a CSV file's run."""
    known: Mapping[str, Any] = run.get("environment") or {}
    if not known:
        return ""
    return (f"Linux {known.get('kernel')} {known.get('arch')}, "
            f"{known.get('cpus')} CPUs, HZ {known.get('hz')}, "
            f"{'' if known.get('hrtick') else 'NO_'}HRTICK, "
            f"{_how_it_ran(known)}")


def _fact(run: Run, name: str) -> str:
    known: Mapping[str, Any] = run.get("environment") or {}
    return str(known.get(name, "unknown"))


def _labels(runs: Sequence[Run]) -> list[str]:
    """Give each run a label, which is the same only on the same set-up."""
    versions = collections.defaultdict(set)
    for run in runs:
        if "postgresql" in run:
            versions[run["arm"]].add(run["postgresql"])
    upgraded = any(len(found) > 1 for found in versions.values())

    labels: dict[tuple[str, ...], str] = {}
    found = []
    for run in runs:
        label = _fact(run, "kernel")
        if upgraded:
            label += f"+pg{run.get('postgresql')}"
        setup = (label, machine_of(run), *(_fact(run, name) for name in (
            "kernel_build", "cpu_model", "page_size")))
        if setup not in labels:
            twins = sum(other[0] == label for other in labels)
            labels[setup] = f"{label}#{twins + 1}" if twins else label
        found.append(labels[setup])
    return found


def _relabel(source: Source, labels: Sequence[str]) -> None:
    """Add to each run's arm the label at the same place in the list."""
    joint = "," if source.labelled else "@"
    order = {arm: index for index, arm in enumerate(source.arms)}
    renamed, apart = {}, {}
    for run, label in zip(source.runs, labels):
        old = run["arm"]
        new = run["arm"] = f"{old}{joint}{label}"
        renamed[new] = order[old]
        if old in source.apart:
            apart[new] = f"{source.apart[old]}{joint}{label}"
    source.arms = sorted(renamed, key=renamed.__getitem__)
    source.labelled, source.apart = True, apart


def _keep_apart(source: Source, labels: Sequence[str]) -> None:
    """Nobody has asked to compare the set-ups that one folder has met."""
    _relabel(source, labels)
    setups = {run["arm"]: label for run, label in zip(source.runs, labels)}
    source.apart = {arm: label for arm, label in setups.items()
                    if label != setups[source.arms[0]]}


def _check_complete(source: Source, plan: Plan) -> None:
    arms = [arm for arm in plan.arm_names if arm not in source.unavailable]
    counts = collections.Counter(run["arm"] for run in source.runs)
    if any(counts[arm] < plan.rounds for arm in arms):
        source.warnings.append(
            f"Incomplete: {min(counts[arm] for arm in arms)} of {plan.rounds} "
            f"rounds have finished, and {len(source.runs)} of "
            f"{plan.rounds * len(arms)} runs.")


def _add_filling(source: Source, plan: Plan) -> None:
    wanted = filling.transactions(plan)
    runs = [run for run in source.runs if run["valid"] and run.get("progress")]
    if not wanted or not runs:
        return
    rates = [filling.rate(run["progress"], wanted) for run in runs]
    if None in rates:
        source.warnings.append(
            f"The pool takes about {wanted:,.0f} transactions to fill, and "
            f"{rates.count(None)} of {len(runs)} runs ended before that, so "
            "their whole time counts as filling.")
    if any(rates):
        for run, rate in zip(runs, rates):
            run["metrics"][FILLING] = rate or run["metrics"].get("tps", 0)


def _from_folder(folder: Path) -> Source:
    results = Results(folder)
    plan = results.plan()
    if not plan:
        raise Failure(f"{folder} has no ab.json, so it is no folder of runs")
    runs, ignored = results.records(plan)
    profiled, ignored_profiles = results.records(plan, "profiles")
    ignored += [f"the setting {name}, which this version does not know"
                for name in results.unknown_settings()]
    ran = {run["arm"] for run in runs}
    source = Source(
        plan.arm_names, runs, plan,
        unavailable={arm: why for arm, why in results.unavailable().items()
                     if arm not in ran},
        profiles={run["arm"]: run["profile"] for run in profiled
                  if run["valid"] and "profile" in run},
        warnings=[f"Ignored: {one}." for one in ignored + ignored_profiles])
    _check_complete(source, plan)
    _add_filling(source, plan)

    labels = _labels(runs)
    boots = len({_fact(run, "boot_id") for run in runs})
    source.interleaved = boots <= 1 and len(set(labels)) <= 1
    if len(set(labels)) > 1:
        _keep_apart(source, labels)
    elif boots > 1:
        source.warnings.append(f"The runs come from {boots} boots, and a "
                               "difference between boots can pass for one "
                               "between arms.")
    return source


def _from_csv(path: Path, options: csv_input.Options) -> Source:
    runs, warnings = csv_input.read(path, options)
    return Source(list(dict.fromkeys(run["arm"] for run in runs)), runs,
                  warnings=warnings)


def _differences(plan: Plan, first: Plan) -> list[str]:
    return [f"--{name.replace('_', '-')} {value}"
            for name, value in asdict(plan).items()
            if name not in INCIDENTAL and value != getattr(first, name)]


def _side_by_side(parts: Mapping[str, Source]) -> Source:
    plans = {label: part.plan for label, part in parts.items() if part.plan}
    if len({plan.workload for plan in plans.values()}) > 1:
        raise Failure("those folders ran different workloads")
    whole = Source([], [], next(iter(plans.values()), None), labelled=True)
    for label, part in parts.items():
        _relabel(part, [label] * len(part.runs))
        whole.arms += part.arms
        whole.runs += part.runs
        whole.apart.update(part.apart)
        whole.unavailable.update({f"{arm}@{label}": why
                                  for arm, why in part.unavailable.items()})
        whole.profiles.update({f"{arm}@{label}": profile
                               for arm, profile in part.profiles.items()})
        whole.warnings += [f"{label}: {text}" for text in part.warnings]
        if part.plan and whole.plan and _differences(part.plan, whole.plan):
            whole.warnings.append(f"{label} ran with other settings: " +
                                  ", ".join(_differences(part.plan,
                                                         whole.plan)))
    return whole


def gather(paths: Sequence[Path], options: csv_input.Options) -> Source:
    if len({path.resolve() for path in paths}) < len(paths):
        raise Failure("the same results are named twice")
    if options.metric != "tps" and any(path.is_dir() for path in paths):
        raise Failure("--value-column and --better are for CSV files, whose "
                      "figures cannot then be set beside a folder's")
    parts = [_from_folder(path) if path.is_dir() else _from_csv(path, options)
             for path in paths]
    labels = [path.resolve().name for path in paths]
    if len(set(labels)) < len(labels):
        labels = [str(path) for path in paths]
    return parts[0] if len(parts) == 1 else _side_by_side(
        dict(zip(labels, parts)))
