# SPDX-License-Identifier: GPL-2.0
"""Run long commands quietly, with progress, and explain their failures."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import IO, Iterator, Sequence, Union

from shield_ab.cli import Failure

Argv = Sequence[Union[str, Path]]

PROGRESS_SECONDS = 30


def say(message: str) -> None:
    print(f"vm: {message}", file=sys.stderr, flush=True)


@contextlib.contextmanager
def started(argv: Argv, log: IO[bytes]) -> Iterator[subprocess.Popen[bytes]]:
    """Start a command that ends with the with block, as its children do."""
    child = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=log,
                             stderr=log, start_new_session=True)
    try:
        yield child
    finally:
        if child.poll() is None:
            os.killpg(child.pid, signal.SIGTERM)
            child.wait()


def step(title: str, argv: Argv, quiet: bool = False) -> str:
    """Run a command and return what it printed."""
    if not quiet:
        say(title)
    start = time.monotonic()
    with tempfile.NamedTemporaryFile() as log:
        def printed() -> str:
            return Path(log.name).read_text(errors="replace")

        with started(argv, log) as child:
            while child.poll() is None:
                try:
                    child.wait(PROGRESS_SECONDS)
                except subprocess.TimeoutExpired:
                    last = printed().strip().rpartition("\n")[2].strip()
                    say(f"{title}: {time.monotonic() - start:.0f} s, "
                        f"at: {last[:60]}")
        if child.returncode:
            tail = "\n".join(printed().splitlines()[-60:])
            raise Failure(f"{title} failed with status {child.returncode}:\n"
                          f"{tail}")
        return printed()
