# SPDX-License-Identifier: GPL-2.0
"""Make calls side by side, in processes that do not outlive the caller.

Each call has a process of its own. A multiprocessing.Pool would wait for ever
on a worker that is killed, or on an idle one that misses its SIGTERM.
"""

from __future__ import annotations

import multiprocessing
import signal
import sys
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, Callable, Iterator, Sequence, TypeVar

from shield_ab.cli import Failure

Result = TypeVar("Result")

ENDING_SIGNALS = {signal.SIGINT, signal.SIGTERM}


def _make(call: Callable[[], object], answer: Connection) -> None:
    # The caller gets Ctrl-C too, and then ends each worker with SIGTERM.
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    signal.pthread_sigmask(signal.SIG_UNBLOCK, ENDING_SIGNALS)
    try:
        answer.send(call())
    except (Failure, OSError) as failure:
        answer.send(failure)


def _start(call: Callable[[], object],
           running: dict[Any, BaseProcess]) -> None:
    forking = multiprocessing.get_context("fork")
    reader, writer = forking.Pipe(duplex=False)
    worker = forking.Process(target=_make, args=(call, writer), daemon=True)
    # Python forgets a signal that comes while it forks.
    signal.pthread_sigmask(signal.SIG_BLOCK, ENDING_SIGNALS)
    try:
        worker.start()
        running[reader] = worker
    finally:
        writer.close()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, ENDING_SIGNALS)


def _next_result(running: dict[Any, BaseProcess]) -> Any:
    reader: Any = wait(list(running))[0]
    worker = running[reader]
    try:
        result = reader.recv()
    except EOFError:
        worker.join()
        raise Failure(f"process {worker.pid} ended with status "
                      f"{worker.exitcode} before its work was done") from None
    worker.join()
    del running[reader]
    if isinstance(result, Exception):
        raise result
    return result


def results(calls: Sequence[Callable[[], Result]],
            at_once: int) -> Iterator[Result]:
    """Yield each call's result as it comes. An exception ends them all."""
    running: dict[Any, BaseProcess] = {}
    try:
        for call in calls:
            if len(running) == at_once:
                yield _next_result(running)
            _start(call, running)
        while running:
            yield _next_result(running)
    finally:
        for worker in running.values():
            worker.terminate()
        for worker in running.values():
            worker.join()
