# SPDX-License-Identifier: GPL-2.0
"""What is measured, how, and against which targets."""

from __future__ import annotations

import json
import math
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator

from abtest import plain, store
from abtest.store import Record

from . import guests

HOLDERS = "holder_preemptions_per_10k"
PATHS = ("freelist", "locked-sweep")

# Emulation makes a fault and a timer some ten times slower.
GRACE_US, MAX_US = 300, 2000
TIMES = ["--grace-us", str(GRACE_US), "--max-us", str(MAX_US)]
SCALE = 40


@dataclass(frozen=True)
class Target:
    what: str
    value: float
    lowest: float = -math.inf
    highest: float = math.inf

    @property
    def met(self) -> bool:
        return self.lowest <= self.value <= self.highest


Part = Callable[[Path], Iterator[Target]]


def sweep(arms: str, path: str = "freelist", rounds: int = 10,
          duration: int = 3, hrtick: str = "as-booted") -> list[str]:
    return ["--workload", "clocksweep", "--arms", arms, *TIMES,
            "--rounds", str(rounds), "--duration", str(duration),
            "--hrtick", hrtick, f"--sweep-options=--path {path}"]


def pgbench(arms: str, rounds: int) -> list[str]:
    return ["--arms", arms, *TIMES, "--rounds", str(rounds), "--duration",
            "12", "--script", "select-only", "--clients", "128", "--threads",
            "2", "--scale", str(SCALE), "--shared-buffers-mb", "1024",
            "--placement", "split"]


def _show(title: str, text: str) -> None:
    print(f"\n== {title} ==\n\n{text}", flush=True)


def _reports(kernel: str, output: Path, runs: dict[str, list[str]],
             scale: int = 0) -> Iterator[tuple[str, Record]]:
    for name, report in guests.ab(kernel, output, dict(runs), scale).items():
        _show(name, plain.render(report))
        yield name, report


def _medians(name: str, report: Record, top: str, bottom: str,
             lowest: float = -math.inf, highest: float = math.inf,
             metric: str = HOLDERS) -> Target:
    over, under = (report["metrics"][metric][arm]["median"]
                   for arm in (top, bottom))
    return Target(f"{name}: {top} / {bottom}",
                  over / under if under else math.inf, lowest, highest)


def clocksweep(output: Path) -> Iterator[Target]:
    """the regression, the fix and the controls, on 7.0"""
    arms = "lazy,none,eager,grace,off,observe,bystander"
    for name, report in _reports("7.0", output, {
            path: sweep(arms, path) for path in PATHS}):
        yield _medians(name, report, "lazy", "none", lowest=4)
        yield _medians(name, report, "eager", "none", 1 / 2, 2)
        yield _medians(name, report, "grace", "lazy", highest=1 / 30)
        yield _medians(name, report, "grace", "none", highest=1 / 3)
        for arm in ("off", "observe", "bystander"):
            yield _medians(name, report, arm, "lazy", 1 / 2, 2)


def postgresql(output: Path) -> Iterator[Target]:
    """PostgreSQL 17 with a cold pool, on 7.0"""
    for name, report in _reports("7.0", output, {
            "postgresql": pgbench("lazy,grace", 5)}, SCALE):
        yield _medians(f"{name} sleeps", report, "grace", "lazy",
                       highest=1 / 5, metric="backoff_sleeps")


def _one_remedy(output: Path, arm: str, limits: dict[str, dict[str, float]]
                ) -> Iterator[Target]:
    for kernel, cases in limits.items():
        runs = {f"{kernel}-hrtick-{case}": sweep(f"lazy,{arm}", hrtick=case,
                                                 duration=2) for case in cases}
        for (name, report), limit in zip(_reports(kernel, output, runs),
                                         cases.values()):
            yield _medians(name, report, arm, "lazy", highest=limit)


def kernels(output: Path) -> Iterator[Target]:
    """grace on arm64 and on Debian's kernels"""
    yield from _one_remedy(output, "grace", {
        "7.0-arm64": {"as-booted": 1 / 8}, "stock-arm64": {"as-booted": 1 / 8},
        "stock": {"off": 1 / 15, "as-booted": 1 / 2.5}})
    # A longer queue means fewer lazy requests, but no fewer from HRTICK.
    list(_reports("stock", output, {"stock-crowded": sweep(
        "lazy,grace", "freelist --backends 6", rounds=5, duration=2)}))


def rivals(output: Path) -> Iterator[Target]:
    """every other remedy, on 7.0"""
    arms = ("lazy,full,none,eager,grace,huge-2m,huge-1g,thp,prewarm,batch,"
            "slice")
    list(_reports("7.0", output, {
        "rivals": sweep("all", rounds=5, duration=2),
        "rivals-postgresql": pgbench(arms, 3)}, SCALE))
    return iter(())


def _table(rows: dict[str, dict[str, float]]) -> str:
    heads = list(dict.fromkeys(key for row in rows.values() for key in row))
    return plain.columns([["", *heads], *(
        [name, *(plain.number(row.get(key, 0)) for key in heads)]
        for name, row in rows.items())], last_is_text=False)


def _cost(kernel: str, output: Path) -> Record:
    found: Record = guests.json_lines(kernel, ["python3 -m benchmarks.cost"],
                                      icount=True)[0]
    store.save(output / f"cost-{kernel}.json", found)
    _show(f"{kernel}: instructions", _table(found["instructions"]))
    _show(f"{kernel}: a neighbour's latency, in thousands of instructions",
          _table(found["latency_us"]))
    return found


def cost(output: Path) -> Iterator[Target]:
    """instructions added, and a neighbour's latency"""
    for kernel in ("7.0", "stock", "stock-arm64"):
        rows = _cost(kernel, output)["instructions"]
        for state, most in (("no members", 1), ("non-member", 330)):
            yield Target(f"{kernel}: added to a fault, {state}", highest=most,
                         value=rows[state]["fault"] - rows["lazy"]["fault"])
        for what in ("fault", "switch"):
            yield Target(f"{kernel}: {what}, 10,000 members / 1",
                         rows["member of 10,000"][what] / rows["member"][what],
                         0.9, 1.1)


def _causes(arm: str, hrtick: str, duration: int, *more: str) -> str:
    plan = {"grace_us": GRACE_US, "max_us": MAX_US, "hrtick": hrtick,
            "duration": duration}
    return shlex.join(["python3", "-m", "benchmarks.causes", arm,
                       json.dumps(plan), *more])


def causes(output: Path) -> Iterator[Target]:
    """why holders are still preempted under grace"""
    rows = {}
    for kernel, cases in (("7.0", ["as-booted"]), ("7.0-arm64", ["as-booted"]),
                          ("stock", ["on", "off"]),
                          ("stock-arm64", ["as-booted"])):
        found = guests.json_lines(kernel, [guests.LOAD, *(
            _causes("grace", case, 15) for case in cases)])
        for case, one in zip(cases, found):
            name = kernel + (" NO_HRTICK" if case == "off" else "")
            rows[name] = {"acquisitions": one["acquisitions"], **one["causes"]}
    store.save(output / "causes.json", rows)
    _show("holder preemptions under grace, by cause", _table(rows))
    return iter(())


def rfc(output: Path) -> Iterator[Target]:
    """the in-tree patch: all the figures of the cover letter"""
    yield from _one_remedy(output, "rfc",
                           {"rfc": {"off": 1 / 15, "on": math.inf}})
    for kernel in ("rfc-base", "rfc"):
        _cost(kernel, output)
    traced = guests.json_lines("rfc", [_causes("lazy", "off", 2, "story")])[0]
    store.save(output / "stories.json", traced["stories"])


PARTS: dict[str, Part] = {part.__name__: part for part in (
    clocksweep, postgresql, cost, kernels, causes, rivals, rfc)}
DEFAULT = ("clocksweep", "postgresql", "cost")
