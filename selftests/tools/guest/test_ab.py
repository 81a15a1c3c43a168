# SPDX-License-Identifier: GPL-2.0
import json
import os
import signal
from pathlib import Path

import pytest

KNOBS = ["kernel/debug/sched/preempt", "kernel/debug/sched/features",
         "kernel/mm/transparent_hugepage/shmem_enabled",
         "kernel/mm/hugepages/hugepages-2048kB/nr_hugepages",
         *(f"kernel/preempt_shield/{name}" for name in
           ("mode", "grace_us", "max_us", "ahead_kb", "cgroups"))]


def machine_state():
    return ([Path("/sys", knob).read_text() for knob in KNOBS],
            sorted(Path("/sys/fs/cgroup").iterdir()),
            sorted(Path("/tmp").glob("ab-*")))


def records(folder):
    return {path.parent.name: path.read_text()
            for path in folder.glob("runs/*/run.json")}


def test_postgresql_killed_and_resumed(run, shield, spawn, until,
                                       open_folder):
    before, folder = machine_state(), open_folder / "results"
    child = spawn("shield-ab", "run", "--preset", "smoke", "--scale", 1,
                  "--rounds", 1, "--duration", 2, "--hrtick", "off",
                  "--arms", "lazy,full,huge-grace", folder)
    until(lambda: len(list(folder.glob("runs/*/pgbench.log"))) == 2)
    child.kill()
    child.wait()
    finished = records(folder)
    assert len(finished) == 1 and machine_state() != before

    report = json.loads(run("shield-ab", "run", "--json", folder).stdout)
    assert finished.items() < records(folder).items()
    assert [r["valid"] for r in report["runs"]] == [True] * 3
    assert set(report["metrics"]) >= {"tps", "backoff_sleeps", "latency_ms"}
    assert all(r["progress"] and r["environment"]["hz"] == 250
               for r in report["runs"])
    assert machine_state() == before
    run("pgrep", "-r", "R,S,D", "postgres|pgbench", status=1)

    assert "--scale 1" in run("shield-ab", "run", "--scale", 2, folder,
                              status=1).stderr


def test_only_the_newer_arms_map_ahead(run, shield, tmp_path):
    around = Path("/sys/kernel/debug/fault_around_bytes")
    (shield / "ahead_kb").write_text("4")
    before = machine_state(), around.read_text()
    report = json.loads(run(
        "shield-ab", "run", "--workload", "clocksweep", "--duration", 1,
        "--rounds", 1, "--arms", "grace,shield,tuned,around", "--ahead-kb", 0,
        "--sweep-options=--backends 1 --client-cpus 0 --backend-cpus 1",
        "--json", tmp_path).stdout)
    asked = {one["arm"]: one["shield"]["ahead_requests"]
             for one in report["runs"]}
    assert asked.pop("shield") and set(asked.values()) == {0}
    assert not any(report["shield"][arm]["ahead_pages"] for arm in asked)
    faults = {one["arm"]: one["metrics"]["faults_per_acquisition"]
              for one in report["runs"]}
    assert faults["around"] < faults["grace"] / 4
    assert (machine_state(), around.read_text()) == before


def test_the_arm_shield_maps_pages(run, shield, tmp_path):
    # The run lasts until they are mapped, however little time the worker gets.
    # The pool has no holes, and each new process starts with a fresh account.
    (shield / "ahead_kb").write_text("0")
    report = json.loads(run(
        "shield-ab", "run", "--workload", "command", "--arms", "shield",
        "--rounds", 1, "--timeout", 120, "--server", "while clocksweep "
        "--duration 2 --stride 4096 --buffers 4096 --backends 1 "
        "--client-cpus 0 --backend-cpus 1; do :; done", "--load",
        f"until grep -E '^ahead_pages [0-9]{{4,}}' {shield}/stats; "
        "do sleep 0.2; done", "--metric", r"\d+", "--json", tmp_path).stdout)
    assert report["shield"]["shield"]["ahead_pages"] >= 1000


@pytest.mark.parametrize("signo", [signal.SIGINT, signal.SIGTERM])
def test_interrupt_restores_at_once(run, shield, spawn, until, tmp_path,
                                    signo):
    before = machine_state()
    options = ["shield-ab", "run", "--workload", "clocksweep",
               "--arms", "huge-grace"]
    child = spawn(*options, tmp_path / "one",
                  preexec_fn=lambda: signal.signal(signo, signal.SIG_DFL))
    until(lambda: list(tmp_path.glob("one/runs/*/clocksweep.json")))
    assert f"shield-ab run (pid {child.pid})" in run(
        *options, tmp_path / "two", status=1).stderr
    child.send_signal(signo)
    assert child.wait() == 1
    assert machine_state() == before


@pytest.fixture
def overcommit():
    knob = Path("/proc/sys/vm/overcommit_memory")
    before = knob.read_text()
    knob.write_text("1")
    yield
    knob.write_text(before)


def test_arms_that_cannot_be_given_are_reported(run, overcommit, tmp_path):
    # The pool is sparse and larger than memory: only small pages can back it.
    text = run("shield-ab", "run", "--workload", "clocksweep", "--duration", 1,
               "--rounds", 1, "--arms", "lazy,grace,huge-2m,huge-1g,ipi",
               "--sweep-options=--stride 8388608", tmp_path).stdout
    for need in ("insmod", "hugepagesz=2M", "hugepagesz=1G", "RFC patch"):
        assert need in text


def test_checks_come_before_any_long_step(run, tmp_path):
    (tmp_path / "precious").touch()
    said = run("shield-ab", "run", tmp_path, status=1).stderr
    for problem in ("other files", "of memory", "of disk", "cannot enter"):
        assert problem in said
    assert os.listdir(tmp_path) == ["precious"]
