# SPDX-License-Identifier: GPL-2.0
"""shield-ab when a server, a load, the disk or the terminal lets it down."""

import json
import os
import pty
import signal
from pathlib import Path

import pytest


def cgroups():
    return sorted(Path("/sys/fs/cgroup").iterdir())


def command(folder, server, load, *options, ready="true", rounds=1):
    return ["shield-ab", "run", "--workload", "command", "--arms", "lazy",
            "--rounds", rounds, "--server", server, "--ready", ready,
            "--load", load, "--metric", r"^n (\d+)", *options, folder]


def reasons(folder):
    return [json.loads(path.read_text())["reason"]
            for path in sorted(folder.glob("runs/*/run.json"))]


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


def test_a_lost_terminal(until, tmp_path):
    folder, gate = tmp_path / "results", tmp_path / "gate"
    argv = command(folder, "exec sleep 1000", f"touch {tmp_path}/up; until "
                   f"test -e {gate}; do sleep 0.1; done; echo n 5", rounds=2)
    pid, terminal = pty.fork()
    if not pid:
        os.execvp(argv[0], list(map(str, argv)))
    until((tmp_path / "up").exists)
    os.close(terminal)
    os.killpg(pid, signal.SIGHUP)  # as a shell does to its jobs
    gate.touch()
    os.waitpid(pid, 0)
    assert reasons(folder) == [None, None]


def test_resuming_without_an_arm_is_refused(run, shield, spawn, until,
                                            tmp_path):
    folder, gate = tmp_path / "results", tmp_path / "gate"
    argv = command(folder, "exec sleep 1000", f"test -e {gate} || "
                   f"{{ touch {gate}; sleep 1000; }}; echo n 5",
                   "--arms", "lazy,shield,ipi")
    first = spawn(*argv)
    until(gate.exists)
    first.terminate()
    first.wait()

    run("rmmod", "preempt_shield")
    try:
        said = run(*argv, status=1).stderr
    finally:
        run("insmod", os.environ["PREEMPT_SHIELD_KO"])
    assert "with the arm shield, which needs the module" in said
    assert "with the arm ipi" not in said and reasons(folder) == []
    run(*argv)
    assert reasons(folder) == [None, None]


def test_other_members_are_taken_over_only_if_asked(run, shield, spawn,
                                                    tmp_path):
    def attempt(value, status, rounds=1):
        return run(*command(tmp_path, "exec sleep 1000", "echo n 5", "--arms",
                            "lazy,off", rounds=rounds), status=status,
                   env={**os.environ, "PREEMPT_SHIELD_TAKE_OVER": value})

    (shield / "pids").write_text(str(spawn("sleep", 1000).pid))
    assert "needs the module to itself" in attempt("0", 0).stderr
    assert not list(tmp_path.glob("runs/*-off"))
    attempt("1", 0)
    assert reasons(tmp_path) == [None, None]
    assert "was started with the arm off" in attempt("", 1, rounds=2).stderr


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


def test_a_window_of_transactions_beside_autovacuum(run, open_folder):
    # Throttled, this autovacuum would sleep after every page.
    eager = ("autovacuum_naptime=1 autovacuum_vacuum_cost_limit=1 "
             "autovacuum_analyze_threshold=0 log_autovacuum_min_duration=0 "
             "autovacuum_analyze_scale_factor=0")
    report = json.loads(run(
        "shield-ab", "run", "--preset", "smoke", "--scale", 1, "--rounds", 1,
        "--arms", "lazy", "--transactions", 20, "--clients", 2,
        "--pg-settings", eager, "--json", open_folder).stdout)
    record, = report["runs"]
    start, end = record["window"]
    assert record["metrics"]["tps"] * (end - start) == pytest.approx(
        20 * report["plan"]["clients"])
    assert record["metrics"]["backoff_sleeps"] < 100
    assert "automatic analyze" in (
        open_folder / "runs/001-lazy/server.log").read_text()


@pytest.mark.parametrize("seconds", [3, 3.5])
def test_the_shield_comes_in_mid_load(shield, spawn, until, open_folder,
                                      seconds):
    folder = open_folder / "results"
    child = spawn("shield-ab", "run", "--preset", "smoke", "--scale", 1,
                  "--rounds", 1, "--arms", "shield", "--clients", 2,
                  "--duration", seconds, "--late", 2, folder)
    until(lambda: (shield / "cgroups").read_text().strip())
    assert (folder / "runs/001-shield/pgbench.log").exists()
    assert child.wait() == 0
    record = json.loads((folder / "runs/001-shield/run.json").read_text())
    assert record["metrics"]["remedy_s"] and record["metrics"]["tps"]
    assert record["progress"][-1][0] == pytest.approx(seconds, abs=1)
