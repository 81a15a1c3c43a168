# SPDX-License-Identifier: GPL-2.0
"""A report as plain text that fits a mail."""

from __future__ import annotations

import textwrap
from typing import Sequence

from ..arms import ARMS, CLOCKSWEEP
from ..records import Report, Row
from .analysis import METRICS

WIDTH = 75
MARKS = {"no significant difference": "~", "too few runs to tell": "?"}


def number(value: float) -> str:
    """Give three significant digits, and more only before the point."""
    if abs(value) >= 100 or not value:
        return f"{value:,.0f}"
    return f"{value:#.3g}".rstrip(".") if value > 1e-3 else f"{value:.4f}"


def factor(value: float) -> str:
    return f"{value:.3f}" if 0 < value < 0.095 else f"{value:.2f}"


def cells(rows: dict[str, Row]) -> list[list[str]]:
    """Return a metric's table, with its heading as the first row."""
    table = [["arm", "n", "median", "mean", "ratio", "95% interval",
              "recovered", "verdict"]]
    for arm, row in rows.items():
        interval = row["ratio_interval"]
        table.append([
            arm, str(len(row["values"])), number(row["median"]),
            number(row["mean"]),
            "-" if row["ratio"] is None else factor(row["ratio"]) + "x",
            " to ".join(map(factor, interval)) if interval else "-",
            f"{round(100 * row['recovered'])}%" if "recovered" in row else "",
            row["verdict"]])
    if not any("recovered" in row for row in rows.values()):
        table = [line[:6] + line[7:] for line in table]
    return table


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
    return "\n".join([METRICS[name].title, columns(marked), *legend])


def method(report: Report) -> list[str]:
    plan = report["plan"]
    if not plan:
        return []
    if plan["workload"] == CLOCKSWEEP:
        what = f"clocksweep {plan['sweep_options']}".strip()
    else:
        versions = sorted({run["postgresql"] for run in report["runs"]
                           if "postgresql" in run})
        what = ("PostgreSQL {}, {script}, {protocol}, {clients} clients, "
                "{threads} threads, scale {scale}, fillfactor {fillfactor}, "
                "{shared_buffers_mb} MB cold pool, placement {placement} "
                "{pg_settings}").format(" and ".join(versions), **plan).strip()
    length = ("{transactions} transactions per client, after {warmup}"
              if plan.get("transactions") else "{duration} s")
    how = "{rounds} interleaved rounds of " + length + ", seed {seed}"
    if any(ARMS[arm].needs_module for arm in report["metrics"]["tps"]
           if arm in ARMS):
        how += ", grace_us {grace_us}, max_us {max_us}"
    return [*report["machines"], what, how.format(**plan)]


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
    interval = row["mean_interval"]
    return " ".join(map(number, row["values"])) + (
        " (mean: {} to {})".format(*map(number, interval)) if interval else "")


def render(report: Report) -> str:
    parts = ["\n".join(map(wrap, method(report))),
             *(metric_table(report, name) for name in report["metrics"]),
             "\n".join(map(wrap, notes(report)))]
    for name, rows in list(report["metrics"].items())[:2]:
        parts.append("\n".join([
            f"Each run: {METRICS[name].title}",
            *(wrap(f"{arm}: {each_run(row)}") for arm, row in rows.items())]))
    return "\n\n".join(part for part in parts if part)
