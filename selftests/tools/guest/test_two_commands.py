# SPDX-License-Identifier: GPL-2.0
"""A command waits or refuses, and none undoes another's work in silence."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

AB = ("shield-ab", "run", "--workload", "clocksweep", "--rounds", 1)
PUT_BACK = "put back the members and settings"
# A namespace's first process goes on exiting until the second is reaped.
SLOW_EXIT = """
import os, signal
os.unshare(os.CLONE_NEWPID)
first = os.fork() or signal.pause()
second = os.fork() or os._exit(0)
os.waitid(os.P_PID, second, os.WEXITED | os.WNOWAIT)
os.kill(first, signal.SIGKILL)
print(first, flush=True)
signal.pause()
"""


@pytest.fixture
def pids(shield):
    return lambda: set(map(int, (shield / "pids").read_text().split()))


@pytest.fixture
def sleeper(spawn):
    return lambda: spawn("sleep", 1000).pid


@pytest.fixture
def start_trial(pids, spawn, until):
    """Return once it has changed the membership of the process."""
    def start_trial(kind, pid, *words, seconds=10, **options):
        was_member = pid in pids()
        trial = spawn("shieldctl", "trial", kind, pid, *words, seconds,
                      stderr=subprocess.PIPE, **options)
        until(lambda: (pid in pids()) != was_member or trial.poll())
        assert trial.poll() is None, trial.stderr.read()
        return trial
    return start_trial


@pytest.fixture
def start_ab(shield, spawn, until, tmp_path):
    def start_ab(arm):
        ab = spawn(*AB, "--arms", arm, "--duration", 600, tmp_path / "ab")
        until(lambda: "-ab" in (shield / "cgroups").read_text())
        return ab
    return start_ab


@pytest.fixture
def all_ended(until):
    return lambda: until(lambda: subprocess.call(
        ["pgrep", "-r", "R,S,D", "^shield|^perf"], stdout=subprocess.DEVNULL))


def test_during_a_trial(run, ctl, pids, sleeper, spawn, start_trial, tmp_path):
    target, other = sleeper(), sleeper()
    ctl("add", "--pid", target)
    trial = start_trial("--pid", target, seconds=300)
    for words in (["add", "--pid", other], ["add", "--tree", other],
                  ["remove", "--all"], ["set", "grace_us=5"], ["reload"],
                  ["mode", "eager"], ["disable", "--all"],
                  ["trial", "--pid", other]):
        assert f"shieldctl trial (pid {trial.pid})" in run(
            "shieldctl", *words, status=1).stderr
    assert "shieldctl trial" in run(*AB, tmp_path, status=1).stderr

    selftest = spawn(Path(os.environ["PS_BUILD"], "selftests/preflight"),
                     stderr=subprocess.PIPE)
    assert "waiting for shieldctl trial" in selftest.stderr.readline()
    selftest.kill()

    # A server's start cannot wait.
    server = spawn("shieldctl", "run", "sh", "-c", "sleep 999 & echo $!; wait")
    child = int(server.stdout.readline())
    trial.terminate()
    trial.wait()
    assert pids() == {target, server.pid, child}


@pytest.mark.parametrize("lender_survives", [True, False])
def test_during_ab(run, shield, state, sleeper, start_ab, all_ended,
                   lender_survives):
    before, ab = state(), start_ab("grace")
    during = state()
    for words in (["trial", "--pid", sleeper()], ["mode", "eager"]):
        assert f"shield-ab run (pid {ab.pid})" in run(
            "shieldctl", *words, status=1).stderr
    assert state() == during

    if not lender_survives:
        run("pkill", "-KILL", "-x", "shieldctl")
    os.killpg(ab.pid, signal.SIGKILL)
    all_ended()
    if not lender_survives:
        assert PUT_BACK in run("shieldctl", "mode", "grace").stderr
    assert state() == before
    Path("/sys/fs/cgroup/preempt_shield-ab/cgroup.kill").write_text("1")


def test_ab_spares_a_shielded_server(ctl, shield, state, sleeper, tmp_path):
    ctl("add", "--pid", sleeper())
    before = state()
    said = subprocess.run([*map(str, AB), "--arms", "off", tmp_path],
                          capture_output=True, text=True).stderr
    assert "mode=off" in said and "PREEMPT_SHIELD_TAKE_OVER=1" in said
    assert state() == before and not list(tmp_path.glob("runs/*"))


def test_the_emergency_stop_ends_a_trial(run, ctl, shield, sleeper, pids,
                                         start_trial):
    ctl("mode", "observe")
    trial = start_trial("--pid", sleeper())
    assert "stopped shieldctl trial" in run("shieldctl", "mode", "off").stderr
    assert trial.wait() == -signal.SIGTERM
    assert ctl("mode") == {"mode": "off"} and not pids()


def test_the_emergency_stop_ends_ab(run, ctl, shield, start_ab):
    ab = start_ab("eager")
    assert "stopped shield-ab run" in run("shieldctl", "mode", "off").stderr
    assert ab.wait() == 1
    assert ctl("mode") == {"mode": "off"} and not ctl("status")["cgroups"]


def test_a_write_to_the_files_spoils_a_trial(shield, sleeper, start_trial):
    trial = start_trial("--pid", sleeper())
    (shield / "grace_us").write_text("5")
    assert "were changed during the trial" in trial.communicate()[1]
    assert trial.returncode == 1 and (shield / "grace_us").read_text() == "5\n"


@pytest.mark.parametrize("end", ["SIGINT", "SIGKILL", "cgroup"])
def test_any_end_restores(shield, state, spawn, cgroup, start_trial,
                          all_ended, end):
    parent = spawn("sh", "-c", "while :; do sleep 1000 & sleep 0.3; done").pid
    (shield / "mode").write_text("observe")
    before = state()
    trial = start_trial(
        "--tree", parent,
        preexec_fn=lambda: (cgroup / "cgroup.procs").write_text("0"))
    if end == "cgroup":
        (cgroup / "cgroup.kill").write_text("1")
    else:
        os.killpg(trial.pid, getattr(signal, end))
    assert trial.wait() < 0
    assert end != "SIGINT" or state() == before
    all_ended()
    assert state() == before


@pytest.mark.parametrize("had_long_slice", [False, True])
def test_the_next_command_restores_if_the_guardian_is_killed(
        run, ctl, state, sleeper, start_trial, all_ended, until, slice_ms,
        had_long_slice):
    target = sleeper()
    ctl("add", "--pid", target, *["--long-slice"] * had_long_slice)
    before = state(), slice_ms(target)
    start_trial("--pid", target, "--long-slice", seconds=300)
    until(lambda: (slice_ms(target) > 99) != had_long_slice)
    run("pkill", "-STOP", "^shield")
    run("pkill", "-KILL", "^shield")
    all_ended()
    assert PUT_BACK in run("shieldctl", "set", "max_us=250").stderr
    assert (state(), slice_ms(target)) == before


def test_a_trial_beside_a_shielded_server(ctl, shield, state, pids, sleeper,
                                          cgroup, start_trial, slice_ms):
    first, second = sleeper(), sleeper()
    ctl("add", "--pid", first)
    before, seen = state(), set()
    trial = start_trial("--pid", second, "--long-slice", "--json", seconds=2)
    while trial.poll() is None:
        assert first in pids() and "(grace)" in (shield / "mode").read_text()
        seen.add((second in pids(), slice_ms(second) > 99))
    assert json.load(trial.stdout)["long_slice"]
    assert {(False, False), (True, True)} <= seen
    assert state() == before and slice_ms(second) < 99


def test_a_trial_of_a_member_whose_child_is_ending(pids, spawn, until,
                                                   start_trial):
    server = spawn("shieldctl", "run", "python3", "-c", SLOW_EXIT)
    child = int(server.stdout.readline())
    until(lambda: child not in pids())
    trial = start_trial("--tree", server.pid, seconds=300)
    trial.terminate()
    trial.wait()
    assert pids() == {server.pid}
    assert "zombie" not in Path(f"/proc/{child}/status").read_text()


def test_a_trial_that_would_affect_others(run, ctl, shield, state, sleeper,
                                          cgroup):
    def refusal():
        before = state()
        said = run("shieldctl", "trial", "--pid", target, status=1).stderr
        assert state() == before
        return said

    target, other = sleeper(), sleeper()
    (cgroup / "cgroup.procs").write_text(str(other))
    ctl("add", "--cgroup", cgroup)
    ctl("mode", "off")
    assert "share one mode" in refusal()
    ctl("mode", "grace")
    (cgroup / "cgroup.procs").write_text(str(target))
    assert "shielded along with it" in refusal()
