# SPDX-License-Identifier: GPL-2.0
"""The table of benchmarks. A part's docstring is its line in --help."""

from __future__ import annotations

from pathlib import Path
from typing import Callable, Iterator

from . import (calibration, headline, in_tree, many_cpus, mapping_ahead,
               overhead, profile_cost, real_server, second_program, two_cpus)
from .targets import Target

Part = Callable[[Path], Iterator[Target]]

PARTS: dict[str, Part] = {part.__name__: part for part in (
    headline.headline, many_cpus.clocksweep, many_cpus.remedies,
    many_cpus.kernels, calibration.model, calibration.scaling,
    many_cpus.tuning, many_cpus.hrtick,
    real_server.postgresql, real_server.updates, real_server.profile,
    real_server.aws, mapping_ahead.ahead, mapping_ahead.harm,
    mapping_ahead.waits, second_program.nginx, profile_cost.watching,
    two_cpus.holders, two_cpus.rivals, two_cpus.causes, two_cpus.x86,
    overhead.cost, in_tree.rfc)}
DEFAULT = ("clocksweep", "kernels", "holders", "postgresql", "ahead", "harm",
           "watching", "cost")
