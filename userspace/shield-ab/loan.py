# SPDX-License-Identifier: GPL-2.0
"""Borrow the module from shieldctl, which takes it back however we end."""

from __future__ import annotations

import contextlib
import subprocess
from typing import Iterator

from . import cli, terminal
from .cli import Failure

_lender: subprocess.Popen[bytes] | None = None
_owed: set[str] = set()


def is_held() -> bool:
    return _lender is not None


def _tell(text: str) -> None:
    """Return when the lender has dealt with it."""
    assert _lender and _lender.stdin and _lender.stdout
    with contextlib.suppress(BrokenPipeError):
        _lender.stdin.write(text.encode())
    if not _lender.stdout.readline():
        raise Failure("shieldctl does not lend us the module")


def owe(file: str, value: str) -> None:
    """Of several changes to one setting, the first has the value to keep."""
    key = value if file == "cgroups" else file
    if key not in _owed:
        _owed.add(key)
        _tell(f"{file} {value}\n")


def repay() -> None:
    if _owed:
        _owed.clear()
        _tell("\n")


@contextlib.contextmanager
def borrowed() -> Iterator[None]:
    global _lender
    shieldctl = cli.project_program("shieldctl")
    if not shieldctl:
        raise Failure("shieldctl is not on PATH: run 'make tools'")
    # In a session of its own, it is spared what is aimed at our terminal.
    with subprocess.Popen([shieldctl, "lend", f"{terminal.NAME} run"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          bufsize=0, start_new_session=True) as _lender:
        _tell("")
        yield
    _lender = None
