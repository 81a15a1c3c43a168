# SPDX-License-Identifier: GPL-2.0
"""Read runs from a CSV file, as spreadsheets save one."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from pathlib import Path

from ..cli import Failure
from ..decoding import decode
from ..records import Run

_NO_VALUE = ("", "-", "na", "n/a", "#n/a", "nan", "null", "none")
_SUMMARIES = ("total", "grand total", "sum", "average", "mean")
_SPACES = re.compile(r"[\s']")


def _rows(path: Path) -> tuple[str, list[tuple[int, str, str]]]:
    """Find the header, and return the delimiter and each line, arm and tps."""
    text = decode(path.read_bytes())
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter,
                            skipinitialspace=delimiter != "\t")
        for header in reader:
            names = [cell.strip().lower() for cell in header]
            if "arm" not in names or "tps" not in names:
                continue
            if names.count("arm") + names.count("tps") > 2:
                raise Failure(f"{path}: a column name is there twice")
            rows = []
            for row in reader:
                cells = [cell.strip() for cell in row] + [""] * len(names)
                if any(cells[len(names):]):
                    raise Failure(
                        f"{path}, line {reader.line_num}: more cells than the "
                        f"header has; quote a value that holds {delimiter!r}")
                remark = cells[0].startswith(("#", "```"))
                if (any(cells) and not remark and
                        [c.lower() for c in cells[:len(names)]] != names):
                    rows.append((reader.line_num, cells[names.index("arm")],
                                 cells[names.index("tps")]))
            return delimiter, rows
    raise Failure(f"{path} has no header line with the columns arm and tps")


def _value(text: str, point: str) -> float | None:
    """Read a number that has this decimal mark and the other for groups."""
    group = "," if point == "." else "."
    whole = (rf"\d*|[1-9]\d{{0,2}}(?:[{group}]\d\d)*(?:[{group}]\d{{3}})+")
    text = _SPACES.sub("", text)
    if not re.fullmatch(rf"\+?(?=[{point}]?\d)(?:{whole})(?:[{point}]\d*)?"
                        r"(?:[eE][-+]?\d{1,2})?", text, re.A):
        return None
    return float(text.replace(group, "").replace(point, "."))


def _decimal_mark(path: Path, cells: list[tuple[int, str]],
                  delimiter: str, marks: str) -> str:
    for line, cell in cells:
        fitting = "".join(m for m in marks if _value(cell, m) is not None)
        if not fitting:
            raise Failure(f"{path}, line {line}: tps {cell!r} is not a "
                          "number, or not written like those above it")
        marks = fitting
    doubtful = [(line, cell) for line, cell in cells
                if len({_value(cell, mark) for mark in marks}) > 1]
    # With commas between the cells, a plain 1.234 can mean only one thing.
    if doubtful and (delimiter != "," or "," in doubtful[0][1]):
        line, cell = doubtful[0]
        raise Failure(f"{path}, line {line}: tps {cell!r} could have a "
                      "decimal or a thousands mark: give --decimal point or "
                      "--decimal comma")
    return marks[0]


def _name(cell: str) -> str:
    """Make names that look alike the same, and safe for a terminal."""
    text = re.sub(r"\x1b\[[\d;]*m", "", unicodedata.normalize("NFKC", cell))
    return "".join(filter(str.isprintable, " ".join(text.split())))


def read(path: Path, decimal: str | None = None) -> list[Run]:
    try:
        delimiter, rows = _rows(path)
    except csv.Error as error:
        raise Failure(f"{path} is not a CSV file: {error}") from None
    if not rows:
        raise Failure(f"{path} has no runs below its header")
    mark = _decimal_mark(
        path, [(line, tps) for line, _, tps in rows
               if tps.lower() not in _NO_VALUE], delimiter,
        {"point": ".", "comma": ",", None: ".,"}[decimal])

    records: list[Run] = []
    spelling: dict[str, str] = {}
    for line, arm, cell in rows:
        arm = _name(arm)
        if arm.lower().rstrip(":") in _SUMMARIES:
            raise Failure(f"{path}, line {line}: {arm!r} looks like a summary "
                          "of other rows: delete it, or rename the arm")
        if not arm:
            raise Failure(f"{path}, line {line}: the arm is empty")
        arm = spelling.setdefault(arm.casefold(), arm)
        tps = _value(cell, mark)
        records.append({
            "arm": arm, "round": 1 + sum(r["arm"] == arm for r in records),
            "valid": bool(tps), "metrics": {"tps": tps} if tps else {},
            "reason": None if tps else f"line {line} has no tps above 0"})
    return records
