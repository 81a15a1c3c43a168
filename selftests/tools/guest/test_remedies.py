# SPDX-License-Identifier: GPL-2.0
"""Follow doctor's advice to the letter, and see that it keeps its promise."""

import json
import shutil
from pathlib import Path

import pytest

POOL = Path("/proc/sys/vm/nr_hugepages")
PREEMPT = Path("/sys/kernel/debug/sched/preempt")


@pytest.fixture
def sql(run):
    return lambda statement: run("psql", "-XAt", "-h", "/tmp", "-p", 5499,
                                 "-c", statement, user="postgres",
                                 cwd="/").stdout.strip()


@pytest.mark.parametrize("setting", ["", "shared_memory_type=sysv",
                                     "huge_page_size=1GB"])
def test_huge_pages(ctl, server, follow, sql, setting):
    with server("off", setting):
        follow("huge pages")
        assert sql("SHOW huge_pages_status") == "on"
        assert ctl("doctor")["verdict"] == "not affected"


def test_the_pool_of_another_program_is_spared(run, ctl, server, follow):
    POOL.write_text("300")
    with server("off"):
        follow("huge pages")
        assert ctl("doctor")["servers"][0]["pages"] == "huge"
        free, reserved = map(int, run(
            "awk", "/HugePages_(Free|Rsvd)/ { print $2 }",
            "/proc/meminfo").stdout.split())
    assert free - reserved >= 300


def test_asking_again_does_not_grow_the_pool(run, ctl, server):
    with server("off"):
        first = ctl("doctor")["next"]
        run(*first.split())
        assert ctl("doctor")["next"] == first


def test_thp(ctl, server, follow):
    with server("off"):
        follow("transparent huge pages", "--no-huge-pages")
        assert ctl("doctor")["servers"][0]["pages"] == "thp"


@pytest.mark.parametrize("pool, whole", [("256MB", True), ("4MB", False)])
def test_prewarm_loads_what_fits(ctl, server, follow, sql, pool, whole):
    with server("off", f"shared_buffers={pool}"):
        assert ctl("doctor")["remedies"][0]["name"] == "pg_prewarm"
        loaded = int(follow("pg_prewarm").split()[-3])
        blocks = int(sql("SELECT sum(pg_relation_size(oid))::int / 8192 FROM "
                         "pg_class WHERE relkind IN ('i', 'r')"))
    assert blocks > 512 and loaded == (blocks if whole else 512)


def test_full_preemption(ctl, server, follow):
    with server("off"):
        follow("preempt=full")
        found = ctl("doctor")
    PREEMPT.write_text("lazy")
    assert found["verdict"] == "not affected"


def test_a_shielded_server(ctl, shield, server):
    with server("off") as pid:
        ctl("add", "--tree", pid)
        found = ctl("doctor")
        ctl("mode", "observe")
        observed = ctl("doctor")
    assert found["verdict"] == "shielded" and "grace" in found["reason"]
    assert observed["verdict"] != "shielded"
    assert any("nothing is held back" in note for note in observed["notes"])


def test_edbs_server(ctl, server, follow):
    programs = Path(shutil.which("postgres")).parent
    (programs / "edb-postgres").hardlink_to(programs / "postgres")
    with server("off", program=programs / "edb-postgres") as pid:
        assert ctl("doctor")["servers"][0]["pid"] == pid
        follow("huge pages")
        assert ctl("doctor")["servers"][0]["pages"] == "huge"


def test_a_lazy_linux_6(run, server):
    with server("off"):
        found = json.loads(run("setarch", "--uname-2.6", "shieldctl", "doctor",
                               "--no-huge-pages", "--json").stdout)
        commands = {one["name"]: one["commands"] for one in found["remedies"]}
        assert "--no-huge-pages" not in found["reason"] + found["next"]
        assert "the shield" not in commands
        run("sh", "-ec", *commands["preempt=none"])
        after = run("shieldctl", "doctor").stdout
    PREEMPT.write_text("lazy")
    assert "not affected" in after
