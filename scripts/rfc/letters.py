# SPDX-License-Identifier: GPL-2.0
"""Fill each cover letter in: its subject, an empty line and its body."""

from __future__ import annotations

import string
import textwrap
from pathlib import Path
from typing import Sequence

from figures import aws, cells, over_time, store
from shield_ab.records import Report
from shield_ab.report import analysis, text_output

from .figures import (CLOCKSWEEP, COLLAPSE, LATE_MS, MID_LOAD, RIVALS,
                      SELECT_ONLY)

HERE = Path(__file__).parent
SCHED, MM = HERE / "sched/cover-letter.txt", HERE / "mm/cover-letter.txt"
WIDTH = 72


def _table(rows: Sequence[Sequence[str]]) -> str:
    return textwrap.indent(text_output.columns(rows, last_is_text=False), "  ")


def _ipi_table() -> str:
    rows = []
    for title, job in (("PostgreSQL", aws.JOB), ("clocksweep", CLOCKSWEEP)):
        rows += [[f"{title}, {label}", cells.spread(store.values(job, arm)),
                  "" if arm == "lazy" else cells.factor(job, arm, "lazy")]
                 for arm, label in (("lazy", "lazy"), ("none", "NONE"),
                                    ("ipi", "this series"))]
    return _table([["", "per second", "against lazy"], *rows])


def _collapse_table() -> str:
    job = SELECT_ONLY
    return _table([
        ["", "tps", "of THP's", "last quarter", "page tables, MB"],
        *([label, cells.spread(store.values(job, arm)),
           f"{store.mean(job, arm) / store.mean(job, 'thp'):.2f}",
           cells.rounded(over_time.last_quarter(job, arm)),
           cells.rounded(store.mean(job, arm, "page_tables_mb"))]
          for arm, label in (("lazy", "small pages"), ("thp", "THP"),
                             ("collapse", "collapsed")))])


def _story() -> str:
    return "\n".join(f"  {time:6.0f} us  CPU {cpu:2}  {what}"
                     for time, cpu, what in store.counts(COLLAPSE)["story"])


def _own_run(report: Report) -> str:
    return "\n\n".join([
        "\n".join(map(text_output.wrap, text_output.method(report))),
        *(text_output.metric_table(report, name)
          for name in list(report["metrics"])[:2]),
        *map(text_output.wrap, text_output.notes(report))])


def _fill(path: Path, words: dict[str, str], blocks: dict[str, str]) -> str:
    """Wrap each paragraph that gets words. A block is a paragraph itself."""
    paragraphs = []
    for paragraph in path.read_text().rstrip().split("\n\n"):
        if paragraph[1:] in blocks:
            paragraph = blocks[paragraph[1:]]
        elif "$" in paragraph:
            paragraph = textwrap.fill(
                string.Template(paragraph).substitute(words), WIDTH,
                break_on_hyphens=False)
        paragraphs.append(paragraph)
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def for_sched(base: str, results: Sequence[Path]) -> str:
    own_runs = [_own_run(analysis.analyse(folder)) for folder in results]
    if own_runs:
        own_runs.insert(0, "These runs are apart from that. Each names the "
                           "machine that it is from.")
    return _fill(
        SCHED,
        {"fault_exit": cells.factor(RIVALS, "rfc", "ipi"), "base": base},
        {"own_runs": "\n\n".join(own_runs), "throughput": _ipi_table(),
         "story": _story()})


def for_mm(base: str) -> str:
    def idle(metric: str, arm: str = "collapse") -> float:
        return store.mean(SELECT_ONLY, arm, metric)

    def busy(metric: str) -> float:
        return store.mean(MID_LOAD, "collapse", metric)

    felt = (over_time.between(MID_LOAD, "collapse", LATE_MS) /
            over_time.between(MID_LOAD, "lazy", LATE_MS))
    idle_s = idle("start_s") - idle("start_s", "lazy")
    return _fill(MM, {"idle_ms": f"{1000 * idle_s:.0f}",
                      "resident_mb": f"{idle('shared_thp_mb'):.0f}",
                      "busy_ms": f"{1000 * busy('remedy_s'):.0f}",
                      "busy_mb": f"{busy('shared_thp_mb'):.0f}",
                      "felt": f"{felt:.2f}", "base": base},
                 {"throughput": _collapse_table()})
