# SPDX-License-Identifier: GPL-2.0
"""A report as one HTML page with its plots inside. Needs matplotlib."""

from __future__ import annotations

import base64
import html
import io
from typing import Any

from cli import Failure

from . import plain
from .analysis import METRICS
from .arms import ARMS
from .store import Record

COLOURS = {"better": "#1b7f5c", "worse": "#c2452d", "baseline": "#30343b"}
NEUTRAL = "#9aa3ad"

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c1f24; background: #fff;
       max-width: 54rem; margin: 2rem auto; padding: 0 1rem }
img { max-width: 100% } .scroll { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
td, th { padding: .2rem .7rem; text-align: right; white-space: nowrap;
         border-bottom: 1px solid #dde1e6 }
tr > :first-child, tr > :last-child { text-align: left }
"""


def new_axes(height: float) -> Any:
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise Failure("plots need matplotlib: install python3-matplotlib, or "
                      "copy the folder to a machine that has it") from None
    axes = Figure(figsize=(9, height), layout="constrained").subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def to_svg(axes: Any) -> bytes:
    from matplotlib import rc_context
    out = io.BytesIO()
    # Text stays text, and the same results give the same file.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "ab"}):
        axes.figure.savefig(out, format="svg",
                            metadata={"Date": None, "Creator": None})
    return out.getvalue()


def _literal(text: str) -> str:
    """Keep matplotlib from reading a name as mathematics."""
    return text.replace("$", r"\$")


def _label(report: Record, arm: str) -> str:
    """Explain the name, unless it is from a CSV and may mean anything."""
    known = report["plan"] and arm in ARMS
    return _literal(f"{ARMS[arm].about} ({arm})" if known else arm)


def metric_plot(report: Record, name: str) -> bytes:
    rows = report["metrics"][name]
    axes = new_axes(1.2 + 0.28 * len(rows))
    for y, row in enumerate(rows.values()):
        axes.barh(y, row["mean"], 0.7, alpha=0.55,
                  color=COLOURS.get(row["verdict"], NEUTRAL))
        axes.plot(row["values"], [y] * len(row["values"]), ".", color="black",
                  markersize=3, clip_on=False)
        if row["mean_interval"]:
            axes.hlines(y + 0.25, *row["mean_interval"], color="black",
                        linewidth=0.8)
        axes.annotate(plain.number(row["mean"]), (1.01, y), va="center",
                      xycoords=("axes fraction", "data"))
    axes.set_yticks(range(len(rows)), [_label(report, arm) for arm in rows])
    axes.invert_yaxis()
    title, more_is_better = METRICS[name]
    axes.set_xlabel(f"{title} ({'more' if more_is_better else 'less'} is "
                    "better)\nbar and figure: mean, line: its 95% interval, "
                    "dots: runs")
    axes.set_title(_literal("\n".join(report["machines"])), fontsize=9)
    return to_svg(axes)


def _time_plot(runs: list[Record]) -> bytes:
    axes = new_axes(4)
    arms = list(dict.fromkeys(run["arm"] for run in runs))
    for index, arm in enumerate(arms):
        for nth, run in enumerate(r for r in runs if r["arm"] == arm):
            axes.plot(*zip(*run["progress"]), color=f"C{index % 10}",
                      linestyle="-" if index < 10 else "--", linewidth=1,
                      label=None if nth else _literal(arm))
    axes.set(xlabel="seconds since the cold start", ylabel="tps", ylim=0)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=8,
                frameon=False)
    return to_svg(axes)


def _tag(name: str, text: str) -> str:
    return f"<{name}>{html.escape(text)}</{name}>"


def _image(svg: bytes, about: str) -> str:
    return (f'<img alt="{html.escape(about)}" src="data:image/svg+xml;base64,'
            f'{base64.b64encode(svg).decode()}">')


def _bullets(lines: list[str]) -> str:
    return "<ul>" + "".join(_tag("li", line) for line in lines) + "</ul>"


def render(report: Record) -> str:
    body = [_tag("h1", "A/B report"),
            *(_tag("p", line) for line in plain.method(report)),
            _bullets(plain.notes(report))]
    for name, rows in report["metrics"].items():
        title = METRICS[name][0]
        body += [_tag("h2", title), _image(metric_plot(report, name), title),
                 '<div class="scroll"><table>']
        for i, line in enumerate(plain.cells(rows)):
            body += ["<tr>", *(_tag("td" if i else "th", c) for c in line)]
        body += ["</table></div><details>", _tag("summary", "Each run"),
                 _bullets([f"{arm}: {plain.each_run(row)}"
                           for arm, row in rows.items()]), "</details>"]
    timed = [run for run in report["runs"]
             if run["valid"] and run.get("progress")]
    if timed:
        title = "Throughput over time"
        body += [_tag("h2", title), _image(_time_plot(timed), title)]
    return ('<!doctype html>\n<html lang="en"><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width">'
            f"<title>A/B report</title><style>{STYLE}</style>\n" +
            "\n".join(body) + "\n</html>\n")
