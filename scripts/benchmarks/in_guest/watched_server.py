# SPDX-License-Identifier: GPL-2.0
"""Print a prewarmed server's throughput, alone and under shieldctl profile."""

from __future__ import annotations

import json
import math
import os
import statistics
import subprocess
import time
from pathlib import Path

from shield_ab.workloads import pgbench_log

CPUS = len(os.sched_getaffinity(0))
CLIENT = ["-h", "/tmp", "-U", "ab", "postgres"]
# pgbench runs alone for this many seconds first, of which one is not counted.
ALONE_BEFORE = 3
TOTAL_SECONDS = 17


def start_server() -> None:
    data, = Path("/tmp/data").glob("ab-clusters/main/*/template")
    subprocess.run(["chown", "-R", "postgres", data], check=True)
    # With huge pages, throughput does not drift as the backends warm up.
    Path("/proc/sys/vm/nr_hugepages").write_text("600")
    subprocess.run(
        ["pg_ctl", "-s", "-D", data, "-l", data / "log", "start", "-o",
         "-k /tmp -c listen_addresses= -c shared_buffers=1GB "
         "-c huge_pages=on"], user="postgres", cwd="/", check=True)
    subprocess.run(
        ["psql", *CLIENT, "-c", "CREATE EXTENSION pg_prewarm; SELECT "
         "pg_prewarm('pgbench_accounts'), pg_prewarm('pgbench_accounts_pkey')"
         ], stdout=subprocess.DEVNULL, check=True)


def measure() -> dict[str, float]:
    with subprocess.Popen(
            ["pgbench", "-nS", "-M", "prepared", "-c", str(8 * CPUS), "-j",
             str(CPUS), "-P", "1", "-T", str(TOTAL_SECONDS), *CLIENT],
            text=True, stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT) as pgbench:
        start = time.monotonic()
        time.sleep(ALONE_BEFORE + 0.1)
        subprocess.run(["shieldctl", "profile"], stdout=subprocess.DEVNULL,
                       check=True)
        ended = math.ceil(time.monotonic() - start)
        log = pgbench_log.parse(pgbench.communicate()[0])

    alone, watched = [], []
    for second, tps in log["progress"][1:]:
        if ALONE_BEFORE < round(second) <= ended:
            watched.append(tps)
        else:
            alone.append(tps)
    return {"alone": statistics.fmean(alone),
            "watched": statistics.fmean(watched), "seconds": len(watched)}


if __name__ == "__main__":
    start_server()
    print(json.dumps(measure()))
