# SPDX-License-Identifier: GPL-2.0
"""The cache outside the checkout: entries are complete or absent."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import shutil
from pathlib import Path
from typing import Callable, Iterator

from .steps import say

PROJECT = Path(__file__).resolve().parents[2]


def top() -> Path:
    chosen = os.environ.get("PREEMPT_SHIELD_CACHE")
    base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    path = Path(chosen) if chosen else Path(base) / "preempt_shield"
    path.mkdir(parents=True, exist_ok=True)
    return path.resolve()


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


@contextlib.contextmanager
def locked(name: str) -> Iterator[None]:
    folder = top() / "locks"
    folder.mkdir(exist_ok=True)
    with open(folder / name, "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"waiting for another process that is making {name}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def entry(name: str, inputs: object, fill: Callable[[Path], None]) -> Path:
    """Return the folder for these inputs, calling fill() if it is new."""
    final = top() / f"{name}-{digest(inputs)}"
    if final.exists():
        return final
    with locked(name):
        if not final.exists():
            partial = top() / f"{name}.partial"
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            fill(partial)
            partial.rename(final)
    return final


@contextlib.contextmanager
def workspace(name: str) -> Iterator[Path]:
    """Lend a folder in which make keeps objects from one run to the next."""
    path = top() / "work" / name
    path.mkdir(parents=True, exist_ok=True)
    with locked(f"work-{name}"):
        yield path
