# SPDX-License-Identifier: GPL-2.0
"""The preset aws against the report's set-up, and the checks before a run."""

import os
from dataclasses import replace

import pytest

from shield_ab import machine
from shield_ab.plan import PRESETS
from shield_ab.report import filling
from shield_ab.workloads import needs, setups

# As on an m8g.24xlarge.
AWS = replace(PRESETS["aws"], shared_buffers_mb=96 * 1024)


def test_settings():
    cpus = len(os.sched_getaffinity(0))
    assert setups.settings(AWS) == {
        "shared_buffers": "98304MB", "max_wal_size": "512GB",
        "min_wal_size": "1GB", "wal_buffers": "64MB", "max_connections": 4096,
        "work_mem": "1GB", "maintenance_work_mem": "2GB",
        "effective_cache_size": f"{machine.meminfo_kb('MemTotal') >> 11}MB",
        "effective_io_concurrency": 300, "random_page_cost": 1.1,
        "max_worker_processes": cpus, "max_parallel_workers": cpus,
        "max_parallel_workers_per_gather": 4,
        "dynamic_shared_memory_type": "posix"}
    assert setups.AWS_INITDB == ("--data-checksums", "--wal-segsize=64")


def test_page_tables_and_wal_are_counted(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 96)
    monkeypatch.setattr(os, "sysconf", lambda name: 4096)
    assert needs.page_tables_mb(AWS) == 192 * 1024
    assert needs.wal_mb(AWS) == 512 * 1024
    assert needs.wal_mb(replace(AWS, pg_settings="Max_Wal_Size=2GB")) == 2048
    assert needs.wal_mb(replace(AWS, script="select-only")) == 0


def test_the_pool_fills_after_17_million_transactions():
    assert filling.transactions(AWS) == pytest.approx(17e6, rel=0.02)
    assert filling.rate([[10, 100], [20, 400]], 3000) == 3000 / 15
    assert filling.rate([[10, 100]], 3000) is None


@pytest.mark.parametrize("version, arch, doubt", [
    ("15.18", "aarch64", None), ("17.10", "aarch64", None),
    ("17.2", "aarch64", None), ("17.11", "aarch64", "do not know"),
    ("16.3", "aarch64", "do not know"), ("17.12", "aarch64", "newer"),
    ("18beta1", "aarch64", "newer"), ("19devel", "aarch64", "newer"),
    ("17.10", "x86_64", "arm64")])
def test_which_builds_have_the_lock(version, arch, doubt):
    found = needs.lock_doubt(version, arch)
    assert doubt in found if doubt else found is None


def test_a_dry_run_says_first_what_is_in_the_way(run, top, tmp_path):
    text = run(top / "scripts/ab", "run", "--dry-run", "--script", "none.sql",
               tmp_path, status=1).stdout
    assert text.startswith("The regression cannot be shown")
    assert text.index("In the way: --script") < text.index("Time:")
