# SPDX-License-Identifier: GPL-2.0
"""The published tables, as rows of text. The first row has the titles."""

from __future__ import annotations

import statistics
from typing import Callable

from shield_ab.report.metrics import FILLING, HOLDERS

from . import aws, fill, store
from .cells import factor, rounded, spread

Table = list[list[str]]

COLD = {"15.18, select-only": "pg15-select-only-long",
        "The same on 17.12": "pg17-select-only-long",
        "AWS's script, with 0.3.0": "pg15-simple-update-long"}
# Each arm's name for a newcomer, and what it demands.
REMEDIES = {
    "lazy": ("Lazy, as 7.x ships", "Nothing"),
    "none": ("PREEMPT_NONE", "An older or patched kernel"),
    "shield": ("The shield", "A kernel module, and no restart"),
    "huge-2m": ("2 MB huge pages", "A restart, and reserved memory"),
    "prewarm": ("pg_prewarm", "Time at each start, to read a pool's worth")}


def _spread(job: str, arm: str, metric: str = "tps") -> str:
    return spread(store.values(job, arm, metric))


def _compared(job: str, top: str, bottom: str,
              metric: str = "tps") -> list[str]:
    return [_spread(job, top, metric), _spread(job, bottom, metric),
            factor(job, top, bottom, metric)]


def _against_lazy(job: str, arm: str, metric: str = "tps") -> str:
    return "1" if arm == "lazy" else factor(job, arm, "lazy", metric)


def _workers_share(job: str) -> str:
    return "{:.1%}".format(statistics.fmean(
        run["ahead_worker_ns"] / 1e9 / run["server_cpu_s"]
        for run in store.runs(job, "shield")))


def headline() -> Table:
    loads = {"15.18, simple-update (AWS's script)": (aws.JOB, "tps"),
             "15.18, select-only": (fill.JOB, FILLING),
             "17.12, select-only": ("pg17-filling", "tps")}

    def cell(arm: str, job: str, metric: str) -> str:
        found = store.values(job, arm, metric)
        if arm == "lazy":
            return f"{rounded(statistics.fmean(found))} tps"
        return factor(job, arm, "lazy", metric) if found else "not run"

    return [["PostgreSQL", *loads, "It demands"],
            *([name, *(cell(arm, *load) for load in loads.values()), demands]
              for arm, (name, demands) in REMEDIES.items())]


def aws_script() -> Table:
    return [["Arm", "tps", "Against lazy", "Start, s", "Connecting, ms",
             "Page tables, MB"],
            *([arm, _spread(aws.JOB, arm), _against_lazy(aws.JOB, arm),
               f"{store.mean(aws.JOB, arm, 'start_s'):.2f}",
               f"{store.mean(aws.JOB, arm, 'connection_cpu_ms'):.1f}",
               rounded(store.mean(aws.JOB, arm, "page_tables_mb"))]
              for arm in REMEDIES)]


def phases() -> Table:
    return [["Arm", "While the pool fills", "Against lazy", "Afterwards"],
            *([arm, spread(fill.while_filling(arm)),
               _against_lazy(fill.JOB, arm, FILLING),
               spread(fill.afterwards(arm))] for arm in REMEDIES)]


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


def cold() -> Table:
    return [["Load", "shield", "huge-2m", "Ratio", "Workers"],
            *([load, *_compared(job, "shield", "huge-2m"), _workers_share(job)]
              for load, job in COLD.items())]


def page_tables() -> Table:
    return [["Page tables, MB", "shield", "The other", "Ratio"],
            *([title, *_compared(job, "shield", arm, "page_tables_mb")]
              for title, job, arm in (
                  ("1,024 clients, huge-2m", "pg15-select-only-long",
                   "huge-2m"),
                  ("256 clients, grace", "pg15-page-tables", "grace")))]


def prefault() -> Table:
    return [["Load", "shield", "prefault", "Ratio"],
            *([load, *_compared(job, "shield", "prefault")] for load, job in (
                ("16 page tables", "steady-sweep"),
                ("HRTICK, with 0.3.0", "stock-hrtick-shield")))]


def harm() -> Table:
    return [["Load", "The shield", "No module", "Ratio"],
            *([load, *_compared(*compared)] for load, *compared in (
                ("A warm pool, 8 rounds", "pg15-warm-8", "prewarm-shield",
                 "prewarm"),
                ("2 MB pages", "pg15-huge", "huge-shield", "huge-2m"),
                ("Connecting", "pg15-reconnecting", "shield", "lazy"),
                ("Random reads", "random-access", "shield", "lazy")))]


def demo() -> Table:
    return [["Arm", "tps", "Against lazy", "Against prefault"],
            *([arm, _spread("demo", arm), _against_lazy("demo", arm),
               "1" if arm == "prefault" else factor("demo", arm, "prefault")]
              for arm in ("lazy", "eager", "shield", "prefault"))]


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
    jobs = {"10 ns": "remedies", "8 ns, the default": "line-8",
            **{f"{ns} ns": f"line-{ns}" for ns in (6, 3, 0)},
            "10 ns, ``--work 340000``": "twice-the-work",
            "10 ns, ``--spin read-first``": "read-first",
            **{f"10 ns, ``--cpus {n}``": f"cpus-{n}" for n in (32, 16)}}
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
    for table in (headline, aws_script, phases, prediction, cold, page_tables,
                  prefault, harm, demo, rivals, fit, cores, model, cost)}
