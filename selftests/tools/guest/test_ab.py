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


def cgroups():
    return sorted(Path("/sys/fs/cgroup").iterdir())


def machine_state():
    return ([Path("/sys", knob).read_text() for knob in KNOBS], cgroups(),
            sorted(Path("/tmp").glob("ab-*")))


def records(folder):
    return {path.parent.name: path.read_text()
            for path in folder.glob("runs/*/run.json")}


def test_postgresql_killed_and_resumed(run, shield, spawn, until,
                                       open_folder):
    before, folder = machine_state(), open_folder / "results"
    child = spawn("ab", "run", "--preset", "smoke", "--scale", 1, "--rounds",
                  1, "--duration", 2, "--arms", "lazy,none,huge-grace",
                  "--hrtick", "on", folder)
    until(lambda: len(list(folder.glob("runs/*/pgbench.log"))) == 2)
    child.kill()
    child.wait()
    finished = records(folder)
    assert len(finished) == 1 and machine_state() != before

    report = json.loads(run("ab", "run", "--json", folder).stdout)
    assert finished.items() < records(folder).items()
    assert [r["valid"] for r in report["runs"]] == [True] * 3
    assert set(report["metrics"]) >= {"tps", "backoff_sleeps", "latency_ms"}
    assert all(r["progress"] and r["environment"]["hz"] == 250
               for r in report["runs"])
    assert machine_state() == before
    run("pgrep", "-r", "R,S,D", "postgres|pgbench", status=1)

    assert "--scale 1" in run("ab", "run", "--scale", 2, folder,
                              status=1).stderr


def test_a_window_of_transactions_beside_autovacuum(run, open_folder):
    # Throttled, this autovacuum would sleep after every page.
    eager = ("autovacuum_naptime=1 autovacuum_vacuum_cost_limit=1 "
             "autovacuum_analyze_threshold=0 log_autovacuum_min_duration=0 "
             "autovacuum_analyze_scale_factor=0")
    report = json.loads(run(
        "ab", "run", "--preset", "smoke", "--scale", 1, "--rounds", 1,
        "--arms", "lazy", "--transactions", 20, "--clients", 2,
        "--pg-settings", eager, "--json", open_folder).stdout)
    record, = report["runs"]
    start, end = record["window"]
    assert record["metrics"]["tps"] * (end - start) == pytest.approx(
        20 * report["plan"]["clients"])
    assert record["metrics"]["backoff_sleeps"] < 100
    assert "automatic analyze" in (
        open_folder / "runs/001-lazy/server.log").read_text()


def test_only_the_newer_arms_map_ahead(run, shield, tmp_path):
    around = Path("/sys/kernel/debug/fault_around_bytes")
    (shield / "ahead_kb").write_text("4")
    before = machine_state(), around.read_text()
    report = json.loads(run(
        "ab", "run", "--workload", "clocksweep", "--duration", 1, "--rounds",
        1, "--arms", "grace,shield,tuned,around", "--ahead-kb", 0, "--json",
        "--sweep-options=--backends 1 --client-cpus 0 --backend-cpus 1",
        tmp_path).stdout)
    pages = {arm: counts["ahead_pages"]
             for arm, counts in report["shield"].items()}
    assert pages.pop("shield") > 100 and set(pages.values()) == {0}
    faults = {one["arm"]: one["metrics"]["faults_per_acquisition"]
              for one in report["runs"]}
    assert faults["around"] < faults["grace"] / 4
    assert (machine_state(), around.read_text()) == before


@pytest.mark.parametrize("signo", [signal.SIGINT, signal.SIGTERM])
def test_interrupt_restores_at_once(run, shield, spawn, until, tmp_path,
                                    signo):
    before = machine_state()
    options = ["ab", "run", "--workload", "clocksweep", "--arms", "huge-grace"]
    child = spawn(*options, tmp_path / "one",
                  preexec_fn=lambda: signal.signal(signo, signal.SIG_DFL))
    until(lambda: list(tmp_path.glob("one/runs/*/clocksweep.json")))
    assert "another ab run" in run(*options, tmp_path / "two", status=1).stderr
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
    text = run("ab", "run", "--workload", "clocksweep", "--duration", 1,
               "--rounds", 1, "--arms", "lazy,grace,huge-2m,huge-1g,rfc",
               "--sweep-options=--stride 8388608", tmp_path).stdout
    for need in ("insmod", "hugepagesz=2M", "hugepagesz=1G", "RFC patch"):
        assert need in text


def test_checks_come_before_any_long_step(run, tmp_path):
    (tmp_path / "precious").touch()
    said = run("ab", "run", tmp_path, status=1).stderr
    for problem in ("other files", "of memory", "of disk", "cannot enter"):
        assert problem in said
    assert os.listdir(tmp_path) == ["precious"]


def command(folder, server, load, *options, ready="true", rounds=1):
    return ["ab", "run", "--workload", "command", "--arms", "lazy", "--rounds",
            rounds, "--server", server, "--ready", ready, "--load", load,
            "--metric", r"^n (\d+)", *options, folder]


def reasons(folder):
    return [json.loads(text)["reason"]
            for _, text in sorted(records(folder).items())]


def test_a_loads_children_end_with_its_run(run, spawn, until, tmp_path):
    before, folder = cgroups(), tmp_path / "results"
    load = ("pgrep -fx 'sleep 1001' && exit 1; setsid sleep 1001 & "
            f"mkdir {tmp_path}/hung && wait; echo n 5")
    argv = command(folder, "exec sleep 1000", load, rounds=2)
    killed = spawn(*argv)
    until((tmp_path / "hung").exists)
    killed.kill()
    killed.wait()
    run(*argv)
    assert reasons(folder) == [None, None]
    run("pgrep", "-fx", "sleep 1001", status=1)
    assert cgroups() == before


def test_a_crash_that_a_helper_survives(run, tmp_path):
    # Seed 2 stays in the foreground, and 3 and 4 are daemons. 4 is spared.
    server = """
        main='sleep 1000 & echo $$ >$AB_FOLDER/pid; wait'
        test $AB_SEED = 2 && exec sh -c "$main"
        (while kill -0 $$; do sleep 0.1; done; exec sh -c "$main") &"""
    load = ("test $AB_SEED = 4 || { kill -KILL $(cat $AB_FOLDER/pid); "
            "sleep 5; }; echo n 5")
    run(*command(tmp_path, server, load, ready="test -s $AB_FOLDER/pid",
                 rounds=3), status=1)
    foreground, daemon, spared = reasons(tmp_path)
    assert "signal 9" in foreground and "main process" in daemon
    assert spared is None


def test_a_load_that_hangs(run, tmp_path):
    run(*command(tmp_path, "exec sleep 1000", "sleep 1002", "--timeout", 1),
        status=1)
    assert "the load had not ended after 1 s" in reasons(tmp_path)[0]
    run("pgrep", "-fx", "sleep 1002", status=1)


def test_resuming_after_a_log_filled_the_disk(run, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    argv = command(disk, f"mkdir {tmp_path}/once && cat /dev/zero; "
                   f"touch {tmp_path}/up; exec sleep 1000", "echo n 5",
                   ready=f"test -e {tmp_path}/up")
    run("mount", "-t", "tmpfs", "-o", "size=16m", "none", disk)
    try:
        said = run(*argv, status=1).stderr
        run(*argv)
        assert reasons(disk) == [None] and "is full" in said
    finally:
        run("umount", disk)


def test_a_server_with_cgroups_of_its_own(run, tmp_path):
    before = cgroups()
    server = ("own=/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/w/x; "
              "mkdir -p $own; echo $$ >$own/cgroup.procs; "
              "touch $AB_FOLDER/up; exec sleep 1003")
    run(*command(tmp_path, server, "echo n 5", ready="test -e $AB_FOLDER/up",
                 rounds=2))
    assert reasons(tmp_path) == [None, None]
    run("pgrep", "-fx", "sleep 1003", status=1)
    assert cgroups() == before
