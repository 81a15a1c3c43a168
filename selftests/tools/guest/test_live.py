# SPDX-License-Identifier: GPL-2.0
"""profile and trial on live programs. These need simulated time."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

SWEEP = ("--backends", 6, "--work", 30000, "--duration", 600)
FILES = ("mode", "grace_us", "max_us", "ahead_kb", "pids", "cgroups")


@pytest.fixture
def sweep(spawn):
    def sweep(*options, program="clocksweep"):
        pid = spawn(program, *SWEEP, *options).pid
        time.sleep(0.3)
        return "--tree", pid
    return sweep


@pytest.fixture
def state(shield):
    return lambda: [(shield / name).read_text() for name in FILES]


def names(entries):
    return [entry["name"] for entry in entries]


def test_contended_and_helped(run, ctl, shield, state, sweep, released):
    target = sweep()
    (shield / "mode").write_text("eager")
    before = state()
    found = ctl("profile", *target, 1)
    assert found["verdict"] == "contended" and found["backoff_sleeps"] > 100
    assert names(found["functions"])[0] == "from_freelist"
    assert state() == before
    counts = ctl("stat")
    assert counts["observed"] and not counts["granted"] + counts["kicked"]

    tried = ctl(*found["next"].split()[1:], 2)
    assert tried["verdict"] == "helps"
    released.check("shieldctl profile keys", found)
    released.check("shieldctl trial keys", tried)
    assert tried["sleeps_per_second"]["change_high"] < 0
    assert state() == before

    run(*tried["next"].split())
    assert ctl("status")["state"] == "active"


def test_spin_share(ctl, sweep):
    target = sweep("--placement", "free", "--work", 100, "--backends", 16)
    assert 0 < ctl("profile", *target, 2)["spin_share"] < 0.9


def test_prefaulted(ctl, shield, sweep):
    target = sweep("--prefault")
    assert ctl("profile", *target, 1)["verdict"] == "not contended"
    assert ctl("trial", *target, 2)["verdict"] == "no effect"


def test_without_module_or_symbols(ctl, sweep, tmp_path):
    image = bytearray(Path(shutil.which("clocksweep")).read_bytes())
    image[0x28:0x30], image[0x3c:0x40] = bytes(8), bytes(4)  # no sections
    (tmp_path / "bare").write_bytes(image.replace(b"spinlock", b"x" * 8))
    (tmp_path / "bare").chmod(0o755)
    found = ctl("profile", *sweep(program=tmp_path / "bare"), 1)
    assert found["verdict"] == "contended" and found["functions"] == []
    assert "modprobe" in found["notes"][0] and "symbols" in found["notes"][1]
    assert not Path("/sys/module/preempt_shield").exists()


@pytest.mark.parametrize("loop, verdict", [
    ("sum(range(9000)); time.sleep(0.0005)", "not contended"),
    ("sum(range(900)); os.sched_yield()", "contended"),
    ("time.sleep(100)", "cannot tell")])
def test_other_programs(ctl, spawn, loop, verdict):
    pid = spawn("python3", "-c", f"import os, time\nwhile 1: {loop}").pid
    time.sleep(0.3)
    assert ctl("profile", "--pid", pid, 1)["verdict"] == verdict


def test_trial_refuses(run, ctl, shield, state, spawn):
    one, other = (spawn("sleep", 1000).pid for _ in range(2))
    assert ctl("trial", "--pid", one, 2)["verdict"] == "cannot tell"
    ctl("add", "--pid", other)
    before = state()
    assert "share one mode" in run("shieldctl", "trial", "--pid", one,
                                   status=1).stderr
    assert "no PostgreSQL" in run("shieldctl", "trial", status=1).stderr
    assert "apt install" in run(shutil.which("shieldctl"), "trial", "--pid",
                                other, env={"PATH": "/none"}, status=1).stderr
    assert state() == before


@pytest.mark.parametrize("signo", [signal.SIGINT, signal.SIGHUP,
                                   signal.SIGKILL])
def test_any_end_restores(run, shield, state, spawn, until, signo):
    parent = spawn("sh", "-c", "while :; do sleep 1000 & sleep 1; done").pid
    (shield / "mode").write_text("eager")
    before = state()
    trial = spawn("shieldctl", "trial", "--tree", parent, 20)
    until(lambda: "(grace)" in (shield / "mode").read_text())
    assert "trial" in run("shieldctl", "mode", "off", status=1).stderr
    time.sleep(2)

    os.killpg(trial.pid, signo)
    assert trial.wait() == -signo
    assert signo == signal.SIGKILL or state() == before
    until(lambda: subprocess.call(["pgrep", "-r", "R,S,D", "^shield|^perf"],
                                  stdout=subprocess.DEVNULL))
    assert state() == before
