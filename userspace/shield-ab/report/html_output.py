# SPDX-License-Identifier: GPL-2.0
"""A report as one HTML page with its plots inside. Needs matplotlib."""

from __future__ import annotations

import base64
import html

from ..records import Report
from . import plots, text_output
from .analysis import METRICS

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c1f24; background: #fff;
       max-width: 54rem; margin: 2rem auto; padding: 0 1rem }
img { max-width: 100% } .scroll { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
td, th { padding: .2rem .7rem; text-align: right; white-space: nowrap;
         border-bottom: 1px solid #dde1e6 }
tr > :first-child, tr > :last-child { text-align: left }
"""


def _tag(name: str, text: str) -> str:
    return f"<{name}>{html.escape(text)}</{name}>"


def _image(svg: bytes, about: str) -> str:
    return (f'<img alt="{html.escape(about)}" src="data:image/svg+xml;base64,'
            f'{base64.b64encode(svg).decode()}">')


def _bullets(lines: list[str]) -> str:
    return "<ul>" + "".join(_tag("li", line) for line in lines) + "</ul>"


def render(report: Report) -> str:
    body = [_tag("h1", "A/B report"),
            *(_tag("p", line) for line in text_output.method(report)),
            _bullets(text_output.notes(report))]
    for name, rows in report["metrics"].items():
        title = METRICS[name].title
        body += [_tag("h2", title),
                 _image(plots.metric_plot(report, name), title),
                 '<div class="scroll"><table>']
        for i, line in enumerate(text_output.cells(rows)):
            body += ["<tr>", *(_tag("td" if i else "th", c) for c in line)]
        body += ["</table></div><details>", _tag("summary", "Each run"),
                 _bullets([f"{arm}: {text_output.each_run(row)}"
                           for arm, row in rows.items()]), "</details>"]
    timed = [run for run in report["runs"]
             if run["valid"] and run.get("progress")]
    if timed:
        title = "Throughput over time"
        body += [_tag("h2", title), _image(plots.time_plot(timed), title)]
    return ('<!doctype html>\n<html lang="en"><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width">'
            f"<title>A/B report</title><style>{STYLE}</style>\n" +
            "\n".join(body) + "\n</html>\n")
