# SPDX-License-Identifier: GPL-2.0
"""The preset aws against the report's set-up, and the checks before a run."""

import json
import os
import sys
from dataclasses import replace

import pytest

from shield_ab import machine
from shield_ab.arms import ARMS, Unavailable
from shield_ab.plan import PRESETS
from shield_ab.report import filling
from shield_ab.run import kernel_state
from shield_ab.workloads import cluster, needs, process
from shield_ab.workloads.postgresql import Postgresql

AWS = replace(PRESETS["aws"], shared_buffers_mb=96 * 1024)
GB = 2**20  # in kB

# Each of PostgreSQL's programs. It notes its arguments in calls.json.
STAND_IN = f"""#!{sys.executable} -S
import json, os, signal, sys
folder, name = os.path.split(sys.argv[0])
words = sys.argv[1:]
if words == ["--version"]:
    sys.exit(print("postgres (PostgreSQL)", os.environ["STAND_IN_VERSION"]))
with open(folder + "/calls.json", "a") as calls:
    print(json.dumps([name, *words]), file=calls)
data = words[words.index("-D") + 1] if "-D" in words else None
if name == "initdb":
    os.mkdir(data)
if name == "postgres":
    for number in signal.SIGINT, signal.SIGQUIT:
        signal.signal(number, lambda *_: os._exit(0))
    with open(data + "/postmaster.pid", "w") as file:
        file.write("ready")
    signal.pause()
"""


@pytest.fixture
def m8g(monkeypatch, tmp_path):
    """An m8g.24xlarge with PostgreSQL 17.10. Return its /proc/meminfo."""
    memory = {"MemTotal": 384 * GB, "MemAvailable": 380 * GB, "Hugetlb": 0}
    uname = os.uname_result([*os.uname()[:4], "aarch64"])
    monkeypatch.setattr(machine, "meminfo_kb", memory.get)
    monkeypatch.setattr(os, "uname", lambda: uname)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(96)))
    monkeypatch.setattr(os, "cpu_count", lambda: 96)
    monkeypatch.setattr(os, "sysconf", lambda name: 4096)
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    monkeypatch.setattr(os, "sync", lambda: None)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setenv("STAND_IN_VERSION", "17.10")
    for name in cluster.PROGRAMS:
        (tmp_path / name).write_text(STAND_IN)
        (tmp_path / name).chmod(0o755)
    return memory


@pytest.fixture
def workload(m8g, tmp_path):
    return lambda **changes: Postgresql(replace(AWS, **changes), tmp_path,
                                        tmp_path / "script.sql")


def test_what_the_programs_are_started_with(m8g, tmp_path):
    server = cluster.Cluster(tmp_path, tmp_path, AWS)
    server.create()
    (server.folder / "data").mkdir()
    with server.serving(process.Context(), [], tmp_path / "log"):
        assert "host=127.0.0.1 " in server.load_client()[-1]
    initdb, _, loader, postgres, _ = map(
        json.loads, (tmp_path / "calls.json").read_text().splitlines())

    assert {"--data-checksums", "--wal-segsize=64"} <= set(initdb)
    assert "-s 8470 -F 90" in " ".join(loader)
    given = dict(word.split("=", 1) for word in postgres if "=" in word)
    for name in ("port", "data_directory", "unix_socket_directories"):
        del given[name]
    assert given == {
        "shared_buffers": "98304MB", "max_wal_size": "512GB",
        "min_wal_size": "1GB", "wal_buffers": "64MB", "work_mem": "1GB",
        "max_connections": "4096", "maintenance_work_mem": "2GB",
        "effective_cache_size": "196608MB", "effective_io_concurrency": "300",
        "random_page_cost": "1.1", "max_worker_processes": "96",
        "max_parallel_workers": "96", "max_parallel_workers_per_gather": "4",
        "dynamic_shared_memory_type": "posix", "listen_addresses": "127.0.0.1",
        "autovacuum_vacuum_cost_delay": "0"}


def test_the_memory_check_counts_page_tables(workload, m8g):
    def problems(**changes):
        return [one for one in workload(**changes).problems()
                if "of memory" in one]

    assert problems() == []
    m8g["MemAvailable"] = 200 * GB
    assert f"{192 * 1024} of them for page tables" in problems()[0]
    assert problems(arms="huge-2m") == []


def test_the_disk_check_counts_two_copies_and_the_wal(workload):
    data_mb = workload(script="select-only").disk_mb()
    assert data_mb == pytest.approx(280_000, rel=0.02)
    assert workload().disk_mb() - data_mb == 512 * 1024
    assert workload(pg_settings="Max_Wal_Size=2GB").disk_mb() - data_mb == 2048


def test_the_pool_fills_after_17_million_transactions():
    assert filling.transactions(AWS) == pytest.approx(17e6, rel=0.02)
    assert filling.transactions(replace(AWS, transactions=8, warmup=2)) == (
        filling.transactions(AWS) - 2 * AWS.clients)
    assert filling.rate([[10, 100], [20, 400]], 3000) == 3000 / 15
    assert filling.rate([[10, 100]], 3000) is None


@pytest.mark.parametrize("version, newer", [
    ("15.18", False), ("17.2", False), ("17.10", False), ("17.12", True),
    ("18beta1", True), ("19devel", True)])
def test_which_builds_have_the_lock(workload, monkeypatch, version, newer):
    monkeypatch.setenv("STAND_IN_VERSION", version)
    assert [f"{version} has a newer spinlock" in doubt
            for doubt in workload().doubts()] == [True] * newer


def test_huge_pages_need_version_15(workload, monkeypatch):
    monkeypatch.setenv("STAND_IN_VERSION", "15.18")
    workload().check_available(ARMS["huge-2m"])
    monkeypatch.setenv("STAND_IN_VERSION", "14.23")
    workload().check_available(ARMS["thp"])
    with pytest.raises(Unavailable, match="PostgreSQL 15 or later"):
        workload().check_available(ARMS["huge-2m"])


def test_other_doubts(workload):
    doubt, = workload(clients=96).doubts()
    assert "raise --clients" in doubt
    assert "use an arm64 machine" in needs.lock_doubt("17.10", "x86_64")


def test_a_dry_run_says_first_what_is_in_the_way(run, top, tmp_path):
    one_cpu = {min(os.sched_getaffinity(0))}
    text = run(top / "scripts/shield-ab", "run", "--dry-run",
               "--script", "none.sql", tmp_path, status=1,
               preexec_fn=lambda: os.sched_setaffinity(0, one_cpu)).stdout
    assert text.startswith("The regression cannot be shown")
    assert (text.index("1 CPUs are too few") <
            text.index("In the way: --script") < text.index("Time:"))


@pytest.mark.parametrize("arm", ["thp", "collapse"])
def test_an_arm_on_thp_is_refused_without_them(monkeypatch, tmp_path, arm):
    (tmp_path / "preempt").write_text("full (lazy)")
    monkeypatch.setattr(kernel_state, "SCHED", tmp_path)
    monkeypatch.setattr(kernel_state, "THP", tmp_path / "absent")
    with pytest.raises(Unavailable, match="CONFIG_TRANSPARENT_HUGEPAGE"):
        kernel_state.check_available(ARMS[arm])
