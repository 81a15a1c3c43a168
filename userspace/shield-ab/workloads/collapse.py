# SPDX-License-Identifier: GPL-2.0
"""Turn a running server's pool into huge pages, from outside."""

from __future__ import annotations

import ctypes
import errno
import math
import os
import time
from typing import NamedTuple

from .. import machine
from ..arms import Invalid, Unavailable
from .process import LIBC

_SYS_PROCESS_MADVISE = 440  # on every architecture
_MADV_COLLAPSE = 25
# A page that is in use at the moment makes the kernel give its range up.
TRIES = 3


class Pool(NamedTuple):
    pid: int
    ranges: range  # the address of each huge page that would fit


def pool_of(pid: int) -> Pool:
    """Find the largest shared mapping, which has to be aligned."""
    huge = int(machine.read(machine.THP / "hpage_pmd_size"))
    mapping = machine.largest_shared(pid)
    start, size = mapping["Start"], mapping["Size"] * 1024
    if start % huge:
        raise Unavailable("needs a kernel with shmem-align.patch")
    return Pool(pid, range(start, start + size - huge + 1, huge))


def _collapse(pidfd: int, start: int, length: int) -> int:
    """Return the error's number, or 0."""
    vector = (ctypes.c_size_t * 2)(start, length)
    failed = LIBC.syscall(_SYS_PROCESS_MADVISE, pidfd, vector,
                          ctypes.c_size_t(1), _MADV_COLLAPSE, 0) < 0
    return ctypes.get_errno() if failed else 0


def resident_ranges(pool: Pool, seconds: float = math.inf) -> None:
    """Ask for each by itself, as the kernel stops at one that is all holes.

    None is begun after that many seconds.
    """
    ends = time.monotonic() + seconds
    errors = dict.fromkeys(pool.ranges, errno.EAGAIN)
    with open(os.pidfd_open(pool.pid), "rb", buffering=0) as process:
        for start in [*pool.ranges] * TRIES:
            if errors[start] == errno.EAGAIN and time.monotonic() < ends:
                errors[start] = _collapse(process.fileno(), start,
                                          pool.ranges.step)
    if all(errors.values()):
        raise Invalid("nothing was collapsed: " +
                      os.strerror(errors[pool.ranges[0]]))
