# SPDX-License-Identifier: GPL-2.0
"""The published tables, as rows of text. The first row has the titles."""

from __future__ import annotations

import statistics
from typing import Callable

from shield_ab.report.metrics import FILLING, HOLDERS

from . import aws, fill, over_time, store
from .cells import factor, rounded, spread

Table = list[list[str]]

LOADS = {"15.18, AWS's script": aws.JOB,
         "15.18, select-only": "pg15-select-only",
         "17.12, select-only": "pg17-select-only"}
# Each arm's name for a newcomer, and what it demands.
REMEDIES = {
    "lazy": ("Lazy, as 7.x ships", "Nothing"),
    "none": ("PREEMPT_NONE", "An older or patched kernel"),
    "shield": ("The shield", "A kernel module, and no restart"),
    "thp": ("Transparent huge pages", "A setting, and a restart"),
    "huge-2m": ("2 MB huge pages", "A restart, and reserved memory"),
    "prewarm": ("pg_prewarm", "Time at each start, to read a pool's worth")}


def _spread(job: str, arm: str, metric: str = "tps") -> str:
    return spread(store.values(job, arm, metric))


def _compared(job: str, top: str, bottom: str,
              metric: str = "tps") -> list[str]:
    return [_spread(job, top, metric), _spread(job, bottom, metric),
            factor(job, top, bottom, metric)]


def _against_lazy(job: str, arm: str) -> str:
    return "1" if arm == "lazy" else factor(job, arm, "lazy")


def headline() -> Table:
    def cell(job: str, arm: str) -> str:
        if arm == "lazy":
            return f"{rounded(store.mean(job, arm))} tps"
        return _against_lazy(job, arm)

    return [["PostgreSQL", *LOADS, "It demands"],
            *([name, *(cell(job, arm) for job in LOADS.values()), demands]
              for arm, (name, demands) in REMEDIES.items())]


def _every_arm(job: str) -> Table:
    return [["Arm", "tps", "Against lazy", "Start, s", "Page tables, MB"],
            *([arm, _spread(job, arm), _against_lazy(job, arm),
               f"{store.mean(job, arm, 'start_s'):.2f}",
               rounded(store.mean(job, arm, "page_tables_mb"))]
              for arm in store.arms(job))]


def _with_last_quarter(job: str) -> Table:
    titles, *rows = _every_arm(job)
    return [[*titles, "tps in the last quarter"],
            *([*row, rounded(over_time.last_quarter(job, row[0]))]
              for row in rows)]


def aws_script() -> Table:
    return _every_arm(aws.JOB)


def grants_alone() -> Table:
    return [["grace", "shield", "Ratio"],
            _compared("grants-alone", "grace", "shield")]


def old_lock() -> Table:
    return _with_last_quarter("pg15-select-only")


def new_lock() -> Table:
    return _with_last_quarter("pg17-select-only")


def clients() -> Table:
    jobs = {**{str(count): f"clients-{count}" for count in (128, 256, 512)},
            "1,024": aws.JOB, "1,024, with HRTICK": "hrtick"}
    return [["Clients", "shield", "lazy", "Ratio"],
            *([title, *_compared(job, "shield", "lazy")]
              for title, job in jobs.items())]


def mid_load() -> Table:
    job, edges = "mid-load", (0, *range(100, 401, 25))
    arms = store.arms(job)
    return [["Milliseconds", *arms],
            *([f"{start} to {end}",
               *(rounded(over_time.between(job, arm, start, end))
                 for arm in arms)] for start, end in zip(edges, edges[1:]))]


def phases() -> Table:
    return [["Arm", "The whole run", "Against lazy", "While the pool fills",
             "Afterwards"],
            *([arm, _spread(fill.JOB, arm), _against_lazy(fill.JOB, arm),
               _spread(fill.JOB, arm, FILLING), spread(fill.afterwards(arm))]
              for arm in store.arms(fill.JOB))]


def prediction() -> Table:
    def between(values: list[float], form: Callable[[float], str]) -> str:
        ends = form(min(values)), form(max(values))
        return " to ".join(dict.fromkeys(ends))

    rows = [["Arm", "Mean tps", "Against lazy", "Seconds to fill the pool"]]
    for arm in ("lazy", "none", "shield", "huge-2m"):
        found = aws.predicted(arm)
        means = [rates.mean for rates in found]
        rows.append([
            arm, between(means, lambda tps: rounded(round(tps, -3))),
            between(means, lambda tps: f"{tps / aws.TPS['lazy']:.1f}"),
            between([rates.seconds_to_fill for rates in found],
                    lambda seconds: rounded(round(seconds, -1)))])
    return rows


def aims() -> Table:
    return [["Load", "Against", "Ratio"],
            *([load, arm, factor(job, "shield", arm)] for load, job, arm in (
                *((load, job, "huge-2m") for load, job in LOADS.items()),
                ("clocksweep, 16 page tables", "steady-sweep", "prefault"),
                ("The demo", "demo", "prefault")))]


def page_tables() -> Table:
    return [["Page tables, MB", "shield", "grace", "Ratio"],
            ["256 clients", *_compared("pg15-page-tables", "shield", "grace",
                                       "page_tables_mb")]]


def harm() -> Table:
    return [["Load", "The shield", "No module", "Ratio"],
            *([load, *_compared(*compared)] for load, *compared in (
                ("A warm pool", "pg15-warm", "prewarm-shield", "prewarm"),
                ("2 MB pages", "pg15-huge", "huge-shield", "huge-2m"),
                ("Connecting", "pg15-reconnecting", "shield", "lazy"),
                ("Random reads", "random-access", "shield", "lazy"),
                ("nginx", "nginx", "shield", "lazy")))]


def demo() -> Table:
    return [["Arm", "tps", "Against lazy"],
            *([arm, _spread("demo", arm), _against_lazy("demo", arm)]
              for arm in store.arms("demo"))]


def rivals() -> Table:
    return [["Arm", "tps", "Against lazy", "Preempted", "Spinning"],
            *([arm, _spread("remedies", arm), _against_lazy("remedies", arm),
               f"{store.mean('remedies', arm, HOLDERS):.1f}",
               f"{store.mean('remedies', arm, 'spin_share'):.0%}"]
              for arm in ("lazy", "none", "full", "batch", "around", "grace",
                          "shield"))]


def fit() -> Table:
    def shares(job: str) -> str:
        found = store.values(job, "lazy", "s_lock_share")
        return (f"{statistics.fmean(found):.0%} "
                f"({min(found):.0%}-{max(found):.0%})")

    return [["Line cost", "tps", "Spinning"],
            *([f"{ns} ns", _spread(f"fit-{ns}", "lazy"), shares(f"fit-{ns}")]
              for ns in (6, 8, 10))]


def cores() -> Table:
    places = {"Real cores": "host", "Simulated, our 7.0": "7.0-arm64",
              "Simulated, Debian's 7.3": "stock-arm64"}
    return [["Nanoseconds", *places],
            *([title, *(spread(store.counts(f"cores-{place}")[key])
                        for place in places.values())]
              for key, title in (("fault", "A fault"),
                                 ("fault_around", "With fault-around"),
                                 ("swap", "A swap, alone"),
                                 ("contended_swap", "Two CPUs swapping")))]


def model() -> Table:
    jobs = {"The default": "remedies",
            "``--kernel-line-ns 8``": "kernel-atomics",
            "``--line-ns 10``": "line-10", "``--line-ns 0``": "line-0",
            "``--spin read-first``": "read-first", "``--cpus 32``": "cpus-32"}
    return [["Model", "lazy, spinning", "none / lazy", "shield / lazy"],
            *([title, f"{store.mean(job, 'lazy', 'spin_share'):.0%}",
               factor(job, "none", "lazy"), factor(job, "shield", "lazy")]
              for title, job in jobs.items())]


def cost() -> Table:
    found = {kernel: store.counts(f"cost-{kernel}")["instructions"]
             for kernel in ("stock", "stock-arm64")}

    def cell(rows: dict[str, dict[str, float]], state: str) -> str:
        without = {} if state == "lazy" else rows["lazy"]
        return " / ".join(
            f"{round(rows[state][what] - without.get(what, 0)):,}"
            for what in ("fault", "switch"))

    return [["Fault / switch", *found],
            *(["no module" if state == "lazy" else state,
               *(cell(rows, state) for rows in found.values())]
              for state in ("lazy", "no members", "non-member", "member",
                            "member of 10,000", "member, eager"))]


TABLES: dict[str, Callable[[], Table]] = {
    table.__name__: table
    for table in (headline, aws_script, grants_alone, old_lock, new_lock,
                  clients, mid_load, phases, prediction, aims, page_tables,
                  harm, demo, rivals, fit, cores, model, cost)}
