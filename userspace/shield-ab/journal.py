# SPDX-License-Identifier: GPL-2.0
"""Change the machine's settings so that even a kill cannot make it last.

Each change is first written to a journal in /run, which a reboot clears along
with the settings. The next run undoes what it finds there. Changes to the
module are not in it: shieldctl undoes those, as loan.py has it do.
"""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import time
from pathlib import Path
from typing import Iterator, Literal, NamedTuple

from . import loan, machine
from .cli import Failure

STATE = Path("/run/preempt_shield-ab")
JOURNAL = STATE / "journal.json"
EMPTYING_SECONDS = 120

Action = Literal["write", "remove", "kill"]


class Undo(NamedTuple):
    action: Action
    path: str
    value: str


def _entries() -> list[Undo]:
    stored = json.loads(machine.read(JOURNAL) or "[]")
    return [Undo(*entry) for entry in stored]


def _save(entries: list[Undo]) -> None:
    partial = JOURNAL.with_suffix(".partial")
    partial.write_text(json.dumps(entries))
    partial.replace(JOURNAL)


def will_undo(action: Action, path: Path, value: str = "") -> None:
    """Promise to write to a file, remove a folder or kill a cgroup."""
    _save([*_entries(), Undo(action, str(path), value)])


def put(path: Path, value: str, undo: str | None = None) -> None:
    old = machine.chosen(path) if undo is None else undo
    if old == value:
        return
    if path.parent == machine.SHIELD:
        loan.owe(path.name, old)
    else:
        will_undo("write", path, old)
    with open(path, "r+b", buffering=0) as file:
        file.write(value.encode())


def put_feature(name: str, on: bool) -> None:
    """Switch a scheduler feature, if this kernel has it."""
    now = machine.feature(name)
    if now is not None:
        word = {True: name, False: f"NO_{name}"}
        put(machine.SCHED / "features", word[on], undo=word[now])


def make_cgroup(name: str) -> Path:
    """Make a cgroup whose processes will be killed with it."""
    path = machine.CGROUPS / name
    will_undo("kill", path)
    path.mkdir()
    return path


def _undo(action: Action, path: Path, value: str) -> None:
    if action == "write":
        path.write_text(value)
    elif action == "remove":
        shutil.rmtree(path)
    else:
        (path / "cgroup.kill").write_text("1")
        deadline = time.monotonic() + EMPTYING_SECONDS
        while ("populated 1" in machine.read(path / "cgroup.events") and
               time.monotonic() < deadline):
            time.sleep(0.05)
        # The server may have made cgroups of its own.
        for folder, _, _ in os.walk(path, topdown=False):
            os.rmdir(folder)


def restore(keep: int = 0) -> None:
    entries, problems = _entries(), []
    while len(entries) > keep:
        action, path, value = entries.pop()
        try:
            _undo(action, Path(path), value)
        except FileNotFoundError:
            pass  # the change was promised, but never made
        except OSError as error:
            if action != "write" or machine.chosen(Path(path)) != value:
                problems.append(f"cannot {action} {path} {value}: {error}")
        _save(entries)
    if problems:
        raise Failure("; ".join(problems))


@contextlib.contextmanager
def scope() -> Iterator[None]:
    """After a with block, undo its changes, and any to the module."""
    keep = len(_entries())
    try:
        yield
    finally:
        try:
            loan.repay()
        finally:
            restore(keep)


@contextlib.contextmanager
def exclusive() -> Iterator[None]:
    """Be the only run on this machine, and clean up after a killed one."""
    with loan.borrowed():
        STATE.mkdir(mode=0o700, exist_ok=True)
        restore()
        with scope():
            yield
