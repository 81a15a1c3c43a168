# SPDX-License-Identifier: GPL-2.0
"""The table of benchmarks. A part's docstring is its line in --help."""

from __future__ import annotations

from pathlib import Path
from typing import Callable, Iterator

from . import (headline, in_tree, line_cost, many_cpus,
               mapping_ahead, overhead, questions, real_cores,
               second_program, sensitivity)
from .targets import Target

Part = Callable[[Path], Iterator[Target]]

PARTS: dict[str, Part] = {part.__name__: part for part in (
    line_cost.fit, real_cores.cores,
    headline.headline, questions.questions, mapping_ahead.ahead,
    mapping_ahead.harm, many_cpus.remedies, sensitivity.model,
    second_program.nginx, overhead.cost, in_tree.rfc)}
DEFAULT = ("remedies", "ahead", "harm", "cost")
