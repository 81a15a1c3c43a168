# SPDX-License-Identifier: GPL-2.0
"""A report as plain text that fits a mail."""

from __future__ import annotations

import textwrap
from typing import Any, Mapping, Sequence

from ..arms import ARMS, CLOCKSWEEP, COMMAND, Settings
from ..records import Report, Row
from .metrics import title

WIDTH = 75
MARKS = {"no significant difference": "~", "too few runs to tell": "?"}
ROUGH = ("* too few runs of such skewed values for a true 95%: this interval "
         "may be too narrow")
SHIELD_TITLE = "What the shield did, as means per run"


def number(value: float) -> str:
    """Give three significant digits, and more only before the point."""
    if abs(value) >= 100 or not value:
        return f"{value:,.0f}"
    return f"{value:#.3g}".rstrip(".") if value > 1e-3 else f"{value:.4f}"


def factor(value: float) -> str:
    return f"{value:.3f}" if 0 < value < 0.095 else f"{value:.2f}"


def _star(row: Row) -> str:
    return "*" if row.get("rough") else ""


def cells(rows: dict[str, Row]) -> list[list[str]]:
    """Return a metric's table, with its heading as the first row."""
    table = [["arm", "n", "median", "mean", "ratio", "ratio's 95% CI",
              "recovered", "verdict"]]
    for arm, row in rows.items():
        interval = row["ratio_interval"]
        table.append([
            arm, str(len(row["values"])), number(row["median"]),
            number(row["mean"]),
            "-" if row["ratio"] is None else factor(row["ratio"]) + "x",
            " to ".join(map(factor, interval)) + _star(row) if interval
            else "-",
            f"{round(100 * row['recovered'])}%" if "recovered" in row else "",
            row["verdict"]])
    if not any("recovered" in row for row in rows.values()):
        table = [line[:6] + line[7:] for line in table]
    return table


def footnotes(rows: Mapping[str, Row]) -> list[str]:
    return [ROUGH] if any(map(_star, rows.values())) else []


def shield_cells(report: Report) -> list[list[str]]:
    counts = report["shield"]
    if not counts:
        return []
    return [["arm", *next(iter(counts.values()))],
            *([arm, *map(number, found.values())]
              for arm, found in counts.items())]


def columns(table: Sequence[Sequence[str]], last_is_text: bool = True) -> str:
    """Align a table: text at its two ends, and numbers between."""
    widths = [max(map(len, column)) for column in zip(*table)]
    text = {0, len(widths) - 1 if last_is_text else 0}
    return "\n".join("  ".join(
        cell.ljust(width) if i in text else cell.rjust(width)
        for i, (cell, width) in enumerate(zip(line, widths))).rstrip()
        for line in table)


def wrap(text: str) -> str:
    return textwrap.fill(text, WIDTH, subsequent_indent="    ",
                         break_on_hyphens=False)


def metric_table(report: Report, name: str) -> str:
    table = cells(report["metrics"][name])
    used = {line[-1] for line in table}
    legend = [f"{mark} {words}" for words, mark in MARKS.items()
              if words in used]
    marked = [[*line[:-1], MARKS.get(line[-1], line[-1])] for line in table]
    return "\n".join([title(report, name), columns(marked), *legend,
                      *map(wrap, footnotes(report["metrics"][name]))])


def _workload(plan: Mapping[str, Any], report: Report) -> list[str]:
    if plan["workload"] == CLOCKSWEEP:
        return [f"clocksweep {plan['sweep_options']}".strip()]
    if plan["workload"] == COMMAND:
        return [f"{name}: {plan[name]}"
                for name in ("server", "load", "metric")]
    versions = sorted({run["postgresql"] for run in report["runs"]
                       if "postgresql" in run})
    return [("PostgreSQL {}, {script}, {protocol}, {clients} clients, "
             "{threads} threads, scale {scale}, fillfactor {fillfactor}, "
             "{shared_buffers_mb} MB cold pool, placement {placement}, "
             "{setup} set-up {pg_settings}").format(
                 " and ".join(versions), **{"setup": "plain", **plan}).strip()]


def _schedule(plan: Mapping[str, Any], report: Report) -> str:
    rows = next(iter(report["metrics"].values()))
    scored = [len(row["values"]) for row in rows.values()]
    done = " to ".join(map(str, sorted({min(scored), max(scored)})))
    words = [done, "interleaved rounds"
             if report["interleaved"] else "rounds"]
    if plan.get("transactions"):
        words.append("of {transactions} transactions per client, after "
                     "{warmup}")
    elif plan["workload"] != COMMAND:
        words.append("of {duration} s")
    how = " ".join(words) + ", seed {seed}"
    names = [arm.partition("@")[0] for arm in rows]
    settings = {ARMS[name].settings for name in names
                if name in ARMS and ARMS[name].needs_module}
    if settings - {Settings.SHIPPED}:
        how += ", grace_us {grace_us}, max_us {max_us}"
    if Settings.PLANNED in settings:
        how += ", ahead_kb {ahead_kb} in tuned"
    if plan.get("late"):
        how += ", shielded or collapsed only after {late} s"
    if plan.get("connection") == "each":
        how += ", a connection for each transaction"
    return how.format(**plan)


def _machines(report: Report) -> list[str]:
    arms: dict[str, list[str]] = {}
    for arm, machine in report["origins"].items():
        arms.setdefault(machine or "a CSV file", []).append(arm)
    return [f"{', '.join(names)}: {machine}"
            for machine, names in arms.items()] or report["machines"]


def method(report: Report) -> list[str]:
    plan = report["plan"]
    if not plan:
        return []
    return [*_machines(report), *_workload(plan, report),
            _schedule(plan, report)]


def notes(report: Report) -> list[str]:
    return [
        *report["findings"],
        *(f"Invalid, not scored: {run['arm']}, round {run['round']}: "
          f"{run['reason']}" for run in report["runs"] if not run["valid"]),
        *(f"Not run: {arm} {why}"
          for arm, why in report["unavailable"].items()),
        *(f"Profile of {arm}: {found['s_lock_share']:.1%} of "
          f"{found['samples']} CPU samples in s_lock" + "".join(
              f", {share:.1%} from {caller}"
              for caller, share in found["callers"].items())
          for arm, found in report["profiles"].items())]


def each_run(row: Row) -> str:
    values = " ".join(map(number, row["values"]))
    interval = row["mean_interval"]
    if not interval:
        return values
    low, high = map(number, interval)
    return f"{values} (the mean's 95% CI: {low} to {high}{_star(row)})"


def render(report: Report) -> str:
    shield = shield_cells(report)
    parts = ["\n".join(map(wrap, method(report))),
             "\n".join(map(wrap, report["warnings"])),
             *(metric_table(report, name) for name in report["metrics"]),
             f"{SHIELD_TITLE}\n{columns(shield, last_is_text=False)}"
             if shield else "",
             "\n".join(map(wrap, notes(report)))]
    for name, rows in list(report["metrics"].items())[:2]:
        parts.append("\n".join([
            f"Each run: {title(report, name)}",
            *(wrap(f"{arm}: {each_run(row)}") for arm, row in rows.items())]))
    return "\n\n".join(part for part in parts if part)
