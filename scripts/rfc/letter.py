# SPDX-License-Identifier: GPL-2.0
"""Fill the cover letter in with measurements."""

from __future__ import annotations

import re
import string
import textwrap
from pathlib import Path
from typing import Any, Sequence

from shield_ab.cli import Failure
from shield_ab.records import Report
from shield_ab.report import analysis, text_output
from shield_ab.results import load, save

HERE = Path(__file__).parent
FIGURES = HERE / "figures.json"


def record_figures(bench: Path) -> None:
    """Keep what the letter needs of the results of 'scripts/bench rfc'."""
    reports = [analysis.analyse(bench / f"rfc-hrtick-{case}")
               for case in ("off", "on")]
    for report in reports:
        report["runs"] = [run for run in report["runs"] if not run["valid"]]
    stories = [story for story in load(bench / "stories.json")
               if "sched_waking" in story["trace"][1]]
    if not stories:
        raise Failure(f"{bench} has no trace of a wakeup and then a fault")
    save(FIGURES, {
        "reports": reports, "story": stories[0],
        "base": load(bench / "cost-rfc-base.json"),
        "patched": load(bench / "cost-rfc.json")})


def _tables(report: Report) -> str:
    return "\n\n".join([
        "\n".join(map(text_output.wrap, text_output.method(report))),
        *(text_output.metric_table(report, name)
          for name in list(report["metrics"])[:2]),
        *map(text_output.wrap, text_output.notes(report))])


def _story(story: dict[str, Any]) -> str:
    """Merge clocksweep's two times with ftrace's lines, cut to fit a mail."""
    events = [(story[what], f"(task {story['pid']} has {what})")
              for what in ("locked", "unlocked")]
    for line in story["trace"][1:]:
        match = re.search(r"-(\d+) +\[0*(\d+)\] \S+ +([\d.]+): (\w+): (.*)",
                          line)
        if not match:
            raise Failure(f"cannot read this line of the trace: {line}")
        fields = re.findall(r"\b(?:pid|prev_pid|prev_state|next_pid)=\S+",
                            match[5]) or [f"pid={match[1]}"]
        events.append((float(match[3]), f"cpu{match[2]} {match[4]}: " +
                       " ".join(fields)))
    start = min(events)[0]
    return "\n".join(f"  {(when - start) * 1e6:6.0f} us  {what}"
                     for when, what in sorted(events))


def _cost(figures: dict[str, Any], kind: str) -> str:
    before, after = figures["base"][kind]["lazy"], figures["patched"][kind]
    return textwrap.indent(text_output.columns([
        ["", "unpatched", "switched off", "switched on"],
        *([name, *(f"{row[name]:,.0f}" for row in
                   (before, after["lazy"], after["rfc"]))] for name in before)
    ], last_is_text=False), "  ")


def compose(base: str, results: Sequence[Path]) -> str:
    """Return the subject, an empty line and the body."""
    figures = load(FIGURES)
    reports = [*map(analysis.analyse, results)] or figures["reports"]
    emulated = all(machine.endswith(", emulated") for report in reports
                   for machine in report["machines"] or [""])
    return string.Template((HERE / "cover-letter.txt").read_text()).substitute(
        base=base, story=_story(figures["story"]),
        tables="\n\n".join(map(_tables, reports)),
        origin=("All of these figures come from QEMU guests under emulation. "
                "None is\nfrom many-core hardware, so read the counts and "
                "not the throughput." if emulated else
                "Each table names the machine that it was measured on."),
        instructions=_cost(figures, "instructions"),
        latency=_cost(figures, "latency_us"))
