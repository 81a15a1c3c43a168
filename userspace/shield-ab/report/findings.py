# SPDX-License-Identifier: GPL-2.0
"""The sentences that say what a report's tables mean."""

from __future__ import annotations

from typing import Iterator, Mapping

from ..arms import ARMS
from ..records import Row
from . import comparison
from .metrics import FILLING, HOLDERS, METRICS
from .sources import Source

NOUNS = {"tps": "throughput", "cost": "the score",
         FILLING: "throughput while the pool fills",
         HOLDERS: "holder preemptions"}
CONTROL = "lazy-aa"
ACTS = ("granted", "kicked", "ahead_pages")


def _against(rows: Mapping[str, Row], arm: str, other: str, name: str) -> Row:
    return comparison.row(rows[arm]["values"], rows[other]["values"],
                          METRICS[name])


def _regression(rows: Mapping[str, Row], name: str, lazy: str,
                reference: str) -> str:
    row, noun = _against(rows, reference, lazy, name), NOUNS[name]
    if row["verdict"] == "better":
        return (f"In {noun} the regression reproduced: {reference} is "
                f"{row['ratio']:.2f}x {lazy}.")
    if row["verdict"] == "too few runs to tell":
        return (f"In {noun} there are too few runs to tell whether the "
                "regression reproduced.")
    return (f"In {noun} the regression did not reproduce: {reference} is not "
            "significantly better.")


def _noise(rows: Mapping[str, Row], name: str, control: str) -> Iterator[str]:
    """The control is a twin of lazy, whichever arm is the baseline."""
    wanted = "lazy" + control[len(CONTROL):].lower()
    twin = next((arm for arm in rows if arm.lower() == wanted), None)
    row = _against(rows, control, twin, name) if twin else None
    if row and row["ratio"] is not None:
        yield (f"A/A noise in {NOUNS[name]}: {abs(row['ratio'] - 1):.1%} "
               "between identical arms." +
               (" That is significant, so distrust the other verdicts."
                if row["verdict"] in ("better", "worse") else ""))


def of_metrics(metrics: Mapping[str, Mapping[str, Row]], source: Source,
               reference: str) -> Iterator[str]:
    for name in NOUNS:
        rows = metrics.get(name, {})
        others = [arm for arm in rows if arm != reference]
        lazy = [arm for arm in others if source.base_name(arm) == "lazy"]
        if reference in rows and (lazy or reference != next(iter(rows))):
            yield _regression(rows, name, (lazy or others)[0], reference)
        for arm in rows:
            if source.base_name(arm) == CONTROL:
                yield from _noise(rows, name, arm)


def of_shield(counts: Mapping[str, Mapping[str, float]],
              source: Source) -> Iterator[str]:
    for arm, found in counts.items():
        known = ARMS.get(source.base_name(arm))
        if (known and known.shields_server and known.mode != "observe" and
                not any(found[name] for name in ACTS)):
            yield (f"The shield did nothing in {arm}, so it is not the cause "
                   "of any difference there.")
