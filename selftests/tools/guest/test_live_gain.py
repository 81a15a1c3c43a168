# SPDX-License-Identifier: GPL-2.0
"""A trial of a cold PostgreSQL, judged by its transactions, in simulated time.

The pool has to go on filling for the whole trial, and fast enough that the
pages which were mapped ahead are used up within a window. So the table is far
larger than the pool, and all holes, which take no memory.
"""

import shutil
import subprocess
import time

CLIENT = ("-h", "/tmp", "-U", "ab", "postgres")
CLIENTS = 512
TABLE_GB = 24
BLOCKS_A_TRANSACTION = 3
SCRIPT = f"""\\set first random(0, {TABLE_GB * 2**17 - BLOCKS_A_TRANSACTION})
\\set last :first + {BLOCKS_A_TRANSACTION - 1}
SELECT count(*) FROM sparse WHERE ctid BETWEEN
    format('(%s,0)', :first::int)::tid AND format('(%s,9)', :last::int)::tid;
"""


def make_sparse_table(run, data):
    first = data / run(
        "psql", *CLIENT, "-Atqc", "CREATE TABLE sparse (i int); "
        "SELECT pg_relation_filepath('sparse')").stdout.strip()
    for segment in [first, *(f"{first}.{n}" for n in range(1, TABLE_GB))]:
        run("truncate", "-s", "1G", segment)
        shutil.chown(segment, "postgres")


def test_cold_pool(run, ctl, shield, cluster, spawn, until, tmp_path,
                   monkeypatch):
    monkeypatch.setenv("PGUSER", "ab")
    (tmp_path / "script").write_text(SCRIPT)
    with cluster(f"-c shared_buffers=8GB -c max_connections={CLIENTS + 9} "
                 "-c jit=off -c max_parallel_workers_per_gather=0 "
                 "-c plan_cache_mode=force_generic_plan") as data:
        make_sparse_table(run, data)
        spawn("taskset", "-c", 0, "pgbench", "-n", "-f", tmp_path / "script",
              "-M", "prepared", "-c", CLIENTS, "-T", 600, *CLIENT,
              stderr=subprocess.DEVNULL)
        until(lambda: int(run("pgrep", "-c", "postgres").stdout) > CLIENTS)
        time.sleep(1)
        tried = ctl("trial", 40)
        print(tried, flush=True)
    assert (tried["verdict"], tried["judged_by"]) == ("helps", "transactions")
    assert 0 < tried["gain_low"] < tried["gain"] < tried["gain_high"]
