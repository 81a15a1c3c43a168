# SPDX-License-Identifier: GPL-2.0
"""Fill the cover letter in with measurements."""

from __future__ import annotations

import statistics
import string
import textwrap
from pathlib import Path
from typing import Sequence

from shield_ab.records import Report
from shield_ab.report import analysis, text_output

from . import figures
from .collapse import Collapse
from .figures import Figures, Runs

TEMPLATE = Path(__file__).parent / "cover-letter.txt"
WIDTH = 72
ROWS = {"lazy": "lazy", "none": "PREEMPT_NONE", "ipi": "lazy with an IPI",
        "rfc": "this series", "rfc-ipi": "series and IPI",
        "prefault": "no faults at all"}
# The means of the report's three runs.
AWS_TPS = {"lazy": 50_752, "none": 98_566}
COST_KERNELS = ("rfc-base", "rfc", "rfc-base-arm64", "rfc-arm64")


def _median(runs: Runs, arm: str, metric: str = "tps") -> float:
    return statistics.median(runs["values"][metric][arm])


def _ratio(runs: Runs, top: str, bottom: str) -> str:
    return f"{_median(runs, top) / _median(runs, bottom):.2f}x"


def _thousands(runs: Runs, arm: str) -> str:
    values = runs["values"]["tps"][arm]
    return (f"{_median(runs, arm) / 1000:.0f}k "
            f"({min(values) / 1000:.0f}-{max(values) / 1000:.0f})")


def _table(rows: Sequence[Sequence[str]]) -> str:
    return textwrap.indent(text_output.columns(rows, last_is_text=False), "  ")


def _throughput(sweep: Runs, postgresql: Runs) -> str:
    rows = [["", "clocksweep", "", "PostgreSQL", "", "AWS", ""]]
    for arm, label in ROWS.items():
        row = [label]
        for runs in (sweep, postgresql):
            row += ([_thousands(runs, arm), _ratio(runs, arm, "lazy")]
                    if arm in runs["values"]["tps"] else ["", ""])
        row += ([f"{AWS_TPS[arm] / 1000:.0f}k",
                 f"{AWS_TPS[arm] / AWS_TPS['lazy']:.2f}x"]
                if arm in AWS_TPS else ["", ""])
        rows.append(row)
    return _table(rows)


def _cost(found: Figures, labels: dict[str, str]) -> str:
    return _table([
        ["", "x86-64", "patched", "arm64", "patched"],
        *([label, *(f"{found['cost'][kernel][key]:,.0f}"
                    for kernel in COST_KERNELS)]
          for key, label in labels.items())])


def _story(collapse: Collapse) -> str:
    return "\n".join(f"  {time:6.0f} us  CPU {cpu:2}  {what}"
                     for time, cpu, what in collapse["story"])


def _own_run(report: Report) -> str:
    return "\n\n".join([
        "\n".join(map(text_output.wrap, text_output.method(report))),
        *(text_output.metric_table(report, name)
          for name in list(report["metrics"])[:2]),
        *map(text_output.wrap, text_output.notes(report))])


def _words(found: Figures) -> dict[str, str]:
    """Return the figures that stand in the letter's sentences."""
    runs, collapse, cost = found["runs"], found["collapse"], found["cost"]
    sweep, postgresql = runs["rfc-clocksweep"], runs["rfc-pg15"]
    new_lock, nginx = runs["pg17-select-only"], runs["nginx"]
    return {
        "spinning": f"{_median(runs['clocksweep'], 'lazy', 'spin_share'):.0%}",
        "sweep_over_ipi": _ratio(sweep, "rfc", "ipi"),
        "postgresql_over_ipi": _ratio(postgresql, "rfc", "ipi"),
        "hrtick_none": _ratio(runs["rfc-hrtick"], "none", "lazy"),
        "hrtick_series": _ratio(runs["rfc-hrtick"], "rfc", "lazy"),
        "new_lock_lazy": _thousands(new_lock, "lazy"),
        "new_lock_none": _thousands(new_lock, "none"),
        "nginx_lazy": _thousands(nginx, "lazy"),
        "nginx_none": _thousands(nginx, "none"),
        "wakeup_base": f"{cost['rfc-base-arm64']['wakeup-mean']:,.0f}",
        "wakeup_patched": f"{cost['rfc-arm64']['wakeup-mean']:,.0f}",
        "preempted": str(collapse["preempted"]),
        "after_backoff": str(collapse["after_backoff"]),
        "stalled": f"{collapse['stalled_share']:.0%}"}


def _fill(template: str, words: dict[str, str], blocks: dict[str, str]) -> str:
    """Wrap each paragraph that gets words. A block is a paragraph itself."""
    paragraphs = []
    for paragraph in template.rstrip().split("\n\n"):
        if paragraph[1:] in blocks:
            paragraph = blocks[paragraph[1:]]
        elif "$" in paragraph:
            paragraph = textwrap.fill(
                string.Template(paragraph).substitute(words), WIDTH,
                break_on_hyphens=False)
        paragraphs.append(paragraph)
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def compose(base: str, results: Sequence[Path]) -> str:
    """Return the subject, an empty line and the body."""
    found = figures.load()
    own_runs = [_own_run(analysis.analyse(folder)) for folder in results]
    if own_runs:
        own_runs.insert(0, "These runs are apart from that. Each names the "
                           "machine that it is from.")
    return _fill(TEMPLATE.read_text(), {**_words(found), "base": base}, {
        "own_runs": "\n\n".join(own_runs),
        "throughput": _throughput(found["runs"]["rfc-clocksweep"],
                                  found["runs"]["rfc-pg15"]),
        "story": _story(found["collapse"]),
        "instructions": _cost(found, {
            "syscall": "getppid()", "interrupt": "timer interrupt",
            "fault": "page fault"}),
        "waits": _cost(found, {
            "wakeup-mean": "timer wakeup, mean",
            "wakeup-max": "timer wakeup, worst",
            "turn-max": "longest turn"})})
