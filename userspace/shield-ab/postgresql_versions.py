# SPDX-License-Identifier: GPL-2.0
"""PostgreSQL's versions, from the table that shieldctl is built from."""

from __future__ import annotations

import re

from .cli import project_file

_TABLE = project_file(
    "userspace/shieldctl/lib/postgresql_versions.h").read_text()

# The first major version of which each thing is true.
SINCE = {name: int(major) for name, major in
         re.findall(r"#define PG_(\w+)_SINCE (\d+)", _TABLE)}
_FIRST_TO_READ = {int(major): int(minor) for major, minor in
                  re.findall(r"\.major = (\d+), \.minor = (\d+)", _TABLE)}


def reads_first(major: int, minor: int) -> bool:
    """Say whether its waiters on arm64 read a lock before they swap it."""
    if major in _FIRST_TO_READ:
        return minor >= _FIRST_TO_READ[major]
    return major >= SINCE["READS_FIRST"]
