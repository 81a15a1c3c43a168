# SPDX-License-Identifier: GPL-2.0
"""nginx, as a program other than PostgreSQL with a lock in shared memory."""

from __future__ import annotations

from pathlib import Path
from typing import Iterator

from .ab_runs import Job, shown_reports, simulated
from .targets import Target, ratio_target

# A guest's packages are only unpacked, so nginx lacks its folder.
SERVER = ("mkdir -p /var/lib/nginx; "
          'exec nginx -e stderr -c "$PWD/Documentation/nginx.conf"')
# wrk runs for whole seconds, unless it is interrupted. It ignores that while
# it starts its threads, so chrt lets its main thread go first. Each thread
# then stops at its next check, which comes every 0.1 s.
LOAD = ("timeout --preserve-status -s INT -k 0.3 0.19 chrt -R -f 1 "
        "wrk -t 48 -c 1024 -d 10 http://127.0.0.1:8089/")

# Its runs scatter by a tenth, and are cheap.
NGINX = Job("nginx", simulated(), [
    "--workload", "command", "--arms", "lazy,shield", "--rounds", "12",
    "--server", SERVER, "--load", LOAD, "--metric", r"Requests/sec: +(\S+)"])


def nginx(output: Path) -> Iterator[Target]:
    """nginx with limit_req in a shared zone, on 96 simulated CPUs"""
    report = shown_reports([NGINX], output)[NGINX.name]
    yield ratio_target(NGINX.name, report, "shield", "lazy", lowest=0.98)
