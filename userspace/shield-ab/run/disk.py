# SPDX-License-Identifier: GPL-2.0
"""How much of a disk is taken by folders that are about to be deleted."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path
from typing import Iterable

BLOCK_BYTES = 512


def freed_mb(disk: Path, folders: Iterable[Path]) -> int:
    """Count only what is on the same file system as disk."""
    device, blocks = disk.stat().st_dev, 0
    for top in folders:
        for folder, _, names in os.walk(top):
            for name in names:
                with contextlib.suppress(OSError):
                    found = os.lstat(os.path.join(folder, name))
                    blocks += found.st_blocks * (found.st_dev == device)
    return blocks * BLOCK_BYTES // 2**20
