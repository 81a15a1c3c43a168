# SPDX-License-Identifier: GPL-2.0
"""The results folder. Documentation/ab.rst describes the format."""

from __future__ import annotations

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal, cast

from .cli import Failure
from .plan import Plan
from .records import Run

FORMAT = 1

# Profiled runs are kept apart from the scored ones.
Kind = Literal["runs", "profiles"]


def save(path: Path, data: object) -> None:
    """Replace a file whole, in a way that survives a power cut."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".partial")
    with open(partial, "w", encoding="utf-8") as file:
        json.dump(data, file, indent=1)
        file.write("\n")
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
    os.sync()


def load(path: Path) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise Failure(f"{path} is damaged: {error}") from None


class Results:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self._index = self.folder / "ab.json"

    def plan(self) -> Plan | None:
        if not self._index.exists():
            return None
        index = load(self._index)
        try:
            if index["format"] > FORMAT:
                raise Failure(f"{self._index} has format {index['format']}, "
                              f"and this ab reads up to {FORMAT}: upgrade it")
            return Plan(**index["plan"])
        except (KeyError, TypeError) as error:
            raise Failure(f"{self._index} is damaged: {error!r}") from None

    def save_plan(self, plan: Plan) -> None:
        save(self._index, {"format": FORMAT, "plan": asdict(plan)})

    def run_folder(self, kind: Kind, number: int, arm: str) -> Path:
        return self.folder / kind / f"{number:03}-{arm}"

    def records(self, kind: Kind = "runs") -> list[Run]:
        """Return the finished runs: those that got as far as their record."""
        found = []
        for path in sorted(self.folder.glob(f"{kind}/*/run.json")):
            record = load(path)
            if not (isinstance(record, dict) and
                    {"arm", "round", "valid", "metrics"} <= set(record)):
                raise Failure(f"{path} is damaged: it is not a run's record")
            found.append(cast(Run, record))
        return found

    def unavailable(self) -> dict[str, str]:
        path = self.folder / "unavailable.json"
        return dict(load(path)) if path.exists() else {}

    def save_unavailable(self, reasons: dict[str, str]) -> None:
        save(self.folder / "unavailable.json", reasons)
