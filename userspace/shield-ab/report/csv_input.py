# SPDX-License-Identifier: GPL-2.0
"""Read runs from a CSV file, as spreadsheets save one."""

from __future__ import annotations

import collections
import csv
import io
import re
import unicodedata
from pathlib import Path
from typing import Iterator, NamedTuple

from ..cli import Failure
from ..decoding import read_text
from ..records import Run

_NO_VALUE = ("", "-", "na", "n/a", "#n/a", "nan", "null", "none")
_SUMMARIES = ("total", "grand total", "sum", "average", "mean")
_GROUPED_BY_SPACES = re.compile(r"\+?\d{1,3}(?:[\s']\d{3})+(?:[.,]\d*)?")

LIMIT_MB = 16
MOST_ROWS = 100_000
MOST_ARMS = 200
LOWEST, HIGHEST = 1e-9, 1e15


class _Row(NamedTuple):
    line: int
    arm: str
    tps: str


def _lines(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row that is not empty, with the line on which it starts."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter,
                        skipinitialspace=delimiter != "\t")
    line = 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line}: {error}; is a quote left open?")


def _hides_rows(cell: str, delimiter: str, tps_column: int) -> bool:
    """Return whether a quoted cell runs on over lines that look like runs."""
    lines = [line.split(delimiter) for line in cell.split("\n")[1:]]
    return any(len(cells) > max(1, tps_column) and
               re.search(r"\d", cells[tps_column]) for cells in lines)


def _body(lines: Iterator[tuple[int, list[str]]], names: list[str],
          delimiter: str) -> list[_Row]:
    arm_column, tps_column = names.index("arm"), names.index("tps")
    rows: list[_Row] = []
    for line, cells in lines:
        arm, tps = (cells[column] if column < len(cells) else ""
                    for column in (arm_column, tps_column))
        if any(_hides_rows(cell, delimiter, tps_column) for cell in cells):
            raise ValueError(f"line {line}: a quote that opens here takes in "
                             "the rows below it")
        # "#1" in a column of run numbers starts no remark.
        remark = cells[0].startswith(("#", "```")) and not re.fullmatch(
            r"#?\s*[\d\s.,']+", tps)
        if remark or (arm.lower(), tps.lower()) == ("arm", "tps"):
            continue
        if any(cells[len(names):]):
            raise ValueError(f"line {line}: more cells than the header has; "
                             f"quote a value that holds {delimiter!r}")
        if len(rows) == MOST_ROWS:
            raise ValueError(f"line {line}: the limit is {MOST_ROWS:,} rows")
        rows.append(_Row(line, arm, tps))
    return rows


def _rows(path: Path) -> tuple[str, list[_Row]]:
    """Find the header, and return the delimiter and the rows below it."""
    text = read_text(path, LIMIT_MB)
    header = re.compile("^(?=.*arm).*tps.*", re.I | re.M)
    for candidate in header.finditer(text):
        for delimiter in ",;\t|":
            names = [cell.lower() for _, cells in
                     _lines(candidate[0], delimiter) for cell in cells]
            if "arm" not in names or "tps" not in names:
                continue
            if names.count("arm") + names.count("tps") > 2:
                raise Failure(f"{path}: a column name is there twice")
            # Empty lines in place of what is above keep the line numbers.
            above = "\n" * text.count("\n", 0, candidate.end())
            below = _lines(above + text[candidate.end():], delimiter)
            return delimiter, _body(below, names, delimiter)
    raise Failure(f"{path} has no header line with the columns arm and tps")


def _value(text: str, point: str) -> float | None:
    """Read a number that has this decimal mark and the other for groups."""
    group = "," if point == "." else "."
    whole = (rf"\d*|[1-9]\d{{0,2}}(?:[{group}]\d\d)*(?:[{group}]\d{{3}})+")
    if _GROUPED_BY_SPACES.fullmatch(text):
        text = re.sub(r"[\s']", "", text)
    if not re.fullmatch(rf"\+?(?=[{point}]?\d)(?:{whole})(?:[{point}]\d*)?"
                        r"(?:[eE][-+]?\d{1,2})?", text, re.A):
        return None
    return float(text.replace(group, "").replace(point, "."))


def _decimal_mark(path: Path, cells: list[tuple[int, str]],
                  delimiter: str, marks: str) -> str:
    for line, cell in cells:
        fitting = "".join(m for m in marks if _value(cell, m) is not None)
        if not fitting:
            raise Failure(f"{path}, line {line}: tps {cell[:40]!r} is not a "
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


def _arm(path: Path, row: _Row, spelling: dict[str, str]) -> str:
    arm = _name(row.arm)
    if arm.lower().rstrip(":") in _SUMMARIES:
        raise Failure(f"{path}, line {row.line}: {arm!r} looks like a summary "
                      "of other rows: delete it, or rename the arm")
    if not arm:
        raise Failure(f"{path}, line {row.line}: the arm is empty")
    arm = spelling.setdefault(arm.casefold(), arm)
    if len(spelling) > MOST_ARMS:
        raise Failure(f"{path}, line {row.line}: the limit is {MOST_ARMS} "
                      "arms")
    return arm


def read(path: Path, decimal: str | None = None
         ) -> tuple[list[Run], list[str]]:
    """Return the runs, and a sentence for each row that is left out."""
    try:
        delimiter, rows = _rows(path)
    except ValueError as error:
        raise Failure(f"{path}, {error}") from None
    kept: list[_Row] = []
    ignored = []
    for row in rows:
        if row.arm.startswith("#") or re.match(r"#\s*\d", row.tps):
            ignored.append(f"line {row.line}, which is commented out")
        else:
            kept.append(row)
    if not kept:
        raise Failure(f"{path} has no runs below its header")
    mark = _decimal_mark(
        path, [(line, tps) for line, _, tps in kept
               if tps.lower() not in _NO_VALUE], delimiter,
        {"point": ".", "comma": ",", None: ".,"}[decimal])

    records: list[Run] = []
    spelling: dict[str, str] = {}
    rounds: collections.Counter[str] = collections.Counter()
    for row in kept:
        arm, tps = _arm(path, row, spelling), _value(row.tps, mark)
        if tps and not LOWEST <= tps <= HIGHEST:
            raise Failure(f"{path}, line {row.line}: that tps cannot be real")
        rounds[arm] += 1
        records.append({
            "arm": arm, "round": rounds[arm], "valid": bool(tps),
            "metrics": {"tps": tps} if tps else {},
            "reason": None if tps else f"line {row.line} has no tps above 0"})
    return records, ignored
