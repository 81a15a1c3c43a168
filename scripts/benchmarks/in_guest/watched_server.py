# SPDX-License-Identifier: GPL-2.0
"""Print a prewarmed server's throughput, alone and under shieldctl profile."""

from __future__ import annotations

import json
import statistics
import subprocess
import time
from pathlib import Path

from shield_ab.workloads import pgbench_log

CLIENT = ["-h", "/tmp", "-U", "ab", "postgres"]
PROFILE_SECONDS = 4
# Seconds of pgbench's run. perf takes up to two to get going.
BEFORE, AFTER = (2, 3), (11, 12)
PROFILE_STARTS = 3
RECORDING = (6, 7, 8)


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
            ["pgbench", "-nS", "-M", "prepared", "-c", "16", "-j", "2", "-P",
             "1", "-T", str(AFTER[-1] + 1), *CLIENT], text=True,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as pgbench:
        time.sleep(PROFILE_STARTS + 0.1)
        subprocess.run(["shieldctl", "profile", str(PROFILE_SECONDS)],
                       stdout=subprocess.DEVNULL, check=True)
        log = pgbench_log.parse(pgbench.communicate()[0])
    tps = {round(second): rate for second, rate in log["progress"]}
    during = range(BEFORE[-1] + 1, AFTER[0])
    return {name: statistics.fmean(tps[second] for second in seconds)
            for name, seconds in (("alone", BEFORE + AFTER),
                                  ("recording", RECORDING),
                                  ("start to end", during))}


if __name__ == "__main__":
    start_server()
    print(json.dumps(measure()))
