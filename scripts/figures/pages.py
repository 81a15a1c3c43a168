# SPDX-License-Identifier: GPL-2.0
"""Put each table between the two comments that mark its place in a page."""

from __future__ import annotations

import re
from pathlib import Path

from testbed import cache

from .tables import TABLES, Table

PAGES = [cache.PROJECT / "README.md",
         cache.PROJECT / "Documentation/benchmarks.rst",
         cache.PROJECT / "Documentation/runbook.rst"]


def _markdown(table: Table) -> list[str]:
    titles, *rows = (f"| {' | '.join(row)} |" for row in table)
    return [titles, "|---" * len(table[0]) + "|", *rows]


def _rst(table: Table) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*table)]
    rule = " ".join("=" * width for width in widths)
    titles, *rows = (" ".join(map(str.ljust, row, widths)).rstrip()
                     for row in table)
    return [rule, titles, rule, *rows, rule]


def rewritten(page: Path) -> str:
    comment, layout = ((r"<!-- {} -->", _markdown) if page.suffix == ".md" else
                       (r"\.\. {}", _rst))
    start, end = comment.format(r"table (\w+)"), comment.format("end")
    return re.sub(
        rf"^({start})$.*?^({end})$",
        lambda found: "\n".join([found[1], "", *layout(TABLES[found[2]]()), "",
                                 found[3]]),
        page.read_text(), flags=re.M | re.S)
