# SPDX-License-Identifier: GPL-2.0
"""Fill the cover letter in with measurements."""

from __future__ import annotations

import string
import textwrap
from pathlib import Path
from typing import Sequence

from figures import cells, store
from shield_ab.records import Report
from shield_ab.report import analysis, text_output

from .figures import CLOCKSWEEP, COLLAPSE, RIVALS

TEMPLATE = Path(__file__).parent / "cover-letter.txt"
WIDTH = 72
ROWS = {"lazy": "lazy", "none": "PREEMPT_NONE", "ipi": "this series"}


def _throughput() -> str:
    rows = [[label, cells.spread(store.values(CLOCKSWEEP, arm)),
             "" if arm == "lazy" else cells.factor(CLOCKSWEEP, arm, "lazy")]
            for arm, label in ROWS.items()]
    return textwrap.indent(text_output.columns(
        [["", "requests a second", "against lazy"], *rows],
        last_is_text=False), "  ")


def _story() -> str:
    return "\n".join(f"  {time:6.0f} us  CPU {cpu:2}  {what}"
                     for time, cpu, what in store.counts(COLLAPSE)["story"])


def _own_run(report: Report) -> str:
    return "\n\n".join([
        "\n".join(map(text_output.wrap, text_output.method(report))),
        *(text_output.metric_table(report, name)
          for name in list(report["metrics"])[:2]),
        *map(text_output.wrap, text_output.notes(report))])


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
    return _fill(
        TEMPLATE.read_text(),
        {"fault_exit": cells.factor(RIVALS, "rfc", "ipi"), "base": base},
        {"own_runs": "\n\n".join(own_runs), "throughput": _throughput(),
         "story": _story()})
