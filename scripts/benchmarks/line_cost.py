# SPDX-License-Identifier: GPL-2.0
"""Fit the simulator's one free cost to AWS's profile. No remedy is run."""

from __future__ import annotations

import statistics
from dataclasses import replace
from pathlib import Path
from typing import Iterator

from testbed.lockstep import Model

from . import real_server
from .ab_runs import reports, simulated
from .targets import Target, show_table

AWS_SPIN_SHARE = 0.556
BY_LINE_NS = {ns: replace(real_server.job(
    f"fit-{ns}", real_server.AS_AWS, "simple-update", "lazy", rounds=2,
    guest=simulated("7.0-arm64", model=Model(line_ns=ns))), profiled=True)
    for ns in (6, 8, 10)}


def fit(output: Path) -> Iterator[Target]:
    """the line cost at which PostgreSQL spins as much as it did for AWS"""
    found = reports(list(BY_LINE_NS.values()), output)
    shares = {ns: statistics.fmean(run["metrics"]["s_lock_share"]
                                   for run in found[job.name]["runs"])
              for ns, job in BY_LINE_NS.items()}
    show_table("PostgreSQL under lazy", {
        f"{ns} ns": {"spin %": 100 * share} for ns, share in shares.items()})
    nearest = min(shares, key=lambda ns: abs(shares[ns] - AWS_SPIN_SHARE))
    yield Target("the line cost nearest to AWS's share of spinning", nearest,
                 Model().line_ns, Model().line_ns)
