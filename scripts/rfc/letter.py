# SPDX-License-Identifier: GPL-2.0
"""Fill the cover letter in with measurements."""

from __future__ import annotations

import string
import textwrap
from pathlib import Path
from typing import Sequence

from figures import aws, store
from shield_ab.records import Report
from shield_ab.report import analysis, text_output

from .figures import CLOCKSWEEP, COLLAPSE, COSTS, HRTICK, POSTGRESQL

TEMPLATE = Path(__file__).parent / "cover-letter.txt"
WIDTH = 72
ROWS = {"lazy": "lazy", "none": "PREEMPT_NONE", "rfc": "this series",
        "ipi": "lazy with an IPI", "shield": "our module",
        "huge-2m": "2 MB huge pages"}


def _ratio(job: str, top: str, bottom: str) -> str:
    return f"{store.mean(job, top) / store.mean(job, bottom):.2f}x"


def _thousands(job: str, arm: str) -> str:
    values = store.values(job, arm)
    return (f"{store.mean(job, arm) / 1000:.0f}k "
            f"({min(values) / 1000:.0f}-{max(values) / 1000:.0f})")


def _table(rows: Sequence[Sequence[str]]) -> str:
    return textwrap.indent(text_output.columns(rows, last_is_text=False), "  ")


def _throughput() -> str:
    rows = [["", "PG 15.18", "", "clocksweep", "", "AWS", ""]]
    for arm, label in ROWS.items():
        row = [label]
        for job in (POSTGRESQL, CLOCKSWEEP):
            row += ([_thousands(job, arm), _ratio(job, arm, "lazy")]
                    if store.runs(job, arm) else ["", ""])
        row += ([f"{aws.TPS[arm] / 1000:.0f}k",
                 f"{aws.TPS[arm] / aws.TPS['lazy']:.2f}x"]
                if arm in aws.TPS else ["", ""])
        rows.append(row)
    return _table(rows)


def _cost(labels: dict[str, str]) -> str:
    return _table([
        ["", *COSTS],
        *([label, *(f"{store.counts(name)[key]:,.0f}"
                    for name in COSTS.values())]
          for key, label in labels.items())])


def _story() -> str:
    return "\n".join(f"  {time:6.0f} us  CPU {cpu:2}  {what}"
                     for time, cpu, what in store.counts(COLLAPSE)["story"])


def _own_run(report: Report) -> str:
    return "\n\n".join([
        "\n".join(map(text_output.wrap, text_output.method(report))),
        *(text_output.metric_table(report, name)
          for name in list(report["metrics"])[:2]),
        *map(text_output.wrap, text_output.notes(report))])


def _words() -> dict[str, str]:
    """Return the figures that stand in the letter's sentences."""
    collapse = store.counts(COLLAPSE)
    return {
        **{f"wakeup_{form}": f"{store.counts(name)['wakeup-mean']:,.0f}"
           for form, name in COSTS.items()},
        **{f"{word}_{arm}": _thousands(job, arm) for arm in ("lazy", "none")
           for word, job in (("new_lock", "pg17-select-only"),
                             ("nginx", "nginx"))},
        "series": _ratio(POSTGRESQL, "rfc", "lazy"),
        "none": _ratio(POSTGRESQL, "none", "lazy"),
        "huge": _ratio(POSTGRESQL, "huge-2m", "lazy"),
        "spinning": f"{store.mean(CLOCKSWEEP, 'lazy', 'spin_share'):.0%}",
        "over_ipi": _ratio(CLOCKSWEEP, "rfc", "ipi"),
        "hrtick_none": _ratio(HRTICK, "none", "lazy"),
        "hrtick_series": _ratio(HRTICK, "rfc", "lazy"),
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
    own_runs = [_own_run(analysis.analyse(folder)) for folder in results]
    if own_runs:
        own_runs.insert(0, "These runs are apart from that. Each names the "
                           "machine that it is from.")
    return _fill(TEMPLATE.read_text(), {**_words(), "base": base}, {
        "own_runs": "\n\n".join(own_runs),
        "throughput": _throughput(),
        "story": _story(),
        "instructions": _cost({
            "syscall": "getppid()", "interrupt": "timer interrupt",
            "fault": "page fault", "switch": "context switch"}),
        "waits": _cost({
            "wakeup-mean": "timer wakeup, mean",
            "wakeup-max": "timer wakeup, worst",
            "turn-max": "longest turn"})})
