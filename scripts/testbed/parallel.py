# SPDX-License-Identifier: GPL-2.0
"""Make calls side by side, in processes that do not outlive the caller."""

from __future__ import annotations

import multiprocessing
import signal
import sys
from typing import Callable, Iterator, Sequence, TypeVar

Result = TypeVar("Result")


def _take_signals() -> None:
    """The caller gets Ctrl-C too, and then ends each worker with SIGTERM."""
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))


def _make(call: Callable[[], Result]) -> Result:
    return call()


def results(calls: Sequence[Callable[[], Result]],
            at_once: int) -> Iterator[Result]:
    """Yield each call's result as it comes. An exception ends them all."""
    forking = multiprocessing.get_context("fork")
    with forking.Pool(at_once, _take_signals) as pool:
        yield from pool.imap_unordered(_make, calls)
