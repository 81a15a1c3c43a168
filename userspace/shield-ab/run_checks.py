# SPDX-License-Identifier: GPL-2.0
"""Check a stored run.json, which may have been edited, before trusting it."""

from __future__ import annotations

from typing import Any, Callable, cast

from .records import Run

LARGEST = 1e18
# A valid run has one of these: a command's score can be either.
SCORES = ("tps", "cost")


def is_amount(value: object) -> bool:
    return (isinstance(value, (int, float)) and not isinstance(value, bool)
            and (value == 0 or 1 / LARGEST < value < LARGEST))


def _is_table(value: object) -> bool:
    return isinstance(value, dict) and all(map(is_amount, value.values()))


def _is_pair(value: object) -> bool:
    return (isinstance(value, list) and len(value) == 2 and
            all(map(is_amount, value)))


def _is_profile(value: Any) -> bool:
    return (isinstance(value, dict) and _is_table(value.get("callers")) and
            is_amount(value.get("samples")) and
            is_amount(value.get("s_lock_share")))


_DETAILS: dict[str, Callable[[Any], bool]] = {
    "environment": lambda value: isinstance(value, dict),
    "progress": lambda value: (isinstance(value, list) and
                               all(map(_is_pair, value))),
    "window": _is_pair,
    "postgresql": lambda value: isinstance(value, str),
    "shield": lambda value: isinstance(value, dict) and all(
        isinstance(count, int) for count in value.values()),
    "profile": _is_profile,
}


def checked(stored: Any, arm: str, number: int) -> tuple[Run, list[str]]:
    """Return the record without its damaged parts, and their names.

    Raise ValueError if it is not this run's record at all.
    """
    if not isinstance(stored, dict):
        raise ValueError("which holds no run's record")
    if (stored.get("arm"), stored.get("round")) != (arm, number):
        raise ValueError("whose record names another arm or round")

    metrics = stored.get("metrics")
    metrics = metrics if isinstance(metrics, dict) else {}
    dropped = [name for name, value in metrics.items() if not is_amount(value)]
    dropped += [name for name, is_sound in _DETAILS.items()
                if name in stored and not is_sound(stored[name])]
    record = {name: value for name, value in stored.items()
              if name not in dropped}
    record["metrics"] = {name: value for name, value in metrics.items()
                         if is_amount(value)}

    has_score = any(record["metrics"].get(name) for name in SCORES)
    record["valid"] = stored.get("valid") is True and has_score
    record["reason"] = None if record["valid"] else (
        stored.get("reason") or "its run.json lacks a score, or its validity")
    return cast(Run, record), dropped
