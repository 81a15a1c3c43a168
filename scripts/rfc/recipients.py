# SPDX-License-Identifier: GPL-2.0
"""Whom the series goes to, by the base's MAINTAINERS file."""

from __future__ import annotations

import subprocess
from pathlib import Path
from typing import Sequence

from shield_ab.cli import Failure


def _get_maintainer(base: Path, *args: str | Path) -> list[str]:
    done = subprocess.run(
        ["perl", "scripts/get_maintainer.pl", "--no-git", "--no-git-fallback",
         "--no-rolestats", *map(str, args)], cwd=base, text=True,
        capture_output=True, check=False)
    if done.returncode:
        raise Failure(f"get_maintainer.pl failed: {done.stderr}")
    return done.stdout.splitlines()


def to_and_cc(base: Path,
              patches: Sequence[Path]) -> tuple[list[str], list[str]]:
    """The first patch's maintainers decide. Everyone else gets a copy."""
    to = _get_maintainer(base, "--no-r", "--no-l", patches[0])
    return to, [address for address in _get_maintainer(base, *patches)
                if address not in to]
