# SPDX-License-Identifier: GPL-2.0
"""The arm collapse. This needs shmem-align.patch, and the loaded tables."""

import json

import pytest

from shield_ab import machine


@pytest.mark.parametrize("late", [[], ["--late", 0.05]])
def test_a_running_server_gets_huge_pages(spawn, until, open_folder, late):
    def collapsed():
        return machine.numbers(machine.read("/proc/vmstat"))[
            "thp_collapse_alloc"]

    before = collapsed()
    child = spawn("shield-ab", "run", "--preset", "smoke", "--scale", 50,
                  "--data", "/tmp/data", "--arms", "collapse", "--rounds", 1,
                  "--clients", 4, "--duration", 0.25, *late, open_folder)
    until(lambda: machine.meminfo_kb("ShmemPmdMapped"))
    assert child.wait() == 0 and collapsed() > before
    record = json.loads(
        (open_folder / "runs/001-collapse/run.json").read_text())
    assert record["environment"]["thp_shmem_enabled"] == "never"
    assert ("remedy_s" in record["metrics"]) == bool(late)
