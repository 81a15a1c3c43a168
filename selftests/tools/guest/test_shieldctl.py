# SPDX-License-Identifier: GPL-2.0
import json
import os
import re
from pathlib import Path

import pytest

SWEEP = ("clocksweep", "--duration", "1")


def test_without_the_module(run):
    assert "modprobe" in run("shieldctl", "status", status=1).stderr
    assert "dkms" in run("shieldctl", "run", "true", status=1).stderr
    assert "preempt_shield_loaded 0" in run("shieldctl", "metrics").stdout


def test_add_says_whom(run, ctl, shield, spawn):
    pid = spawn("sleep", "100").pid
    assert f"{pid} (sleep)" in run("shieldctl", "add", "--pid", pid).stdout
    assert ctl("status")["pids"] == [pid]
    ctl("remove", "--pid", pid)
    assert ctl("status")["state"] == "idle"


@pytest.mark.parametrize("args, sentence", [
    (["add", "--pid", "1"], "container"), (["add", "--pid", "2"], "kernel th"),
    (["add", "--pid", "999999"], "no such process"),
    (["add", "--cgroup", "/missing"], "no such cgroup"),
    (["add", "--cgroup", "/" + "x" * 5000], "too long"),
    (["remove", "--pid", "1"], "not shielded"),
    (["remove", "--cgroup", "/"], "not a member")])
def test_errors_are_sentences(run, ctl, shield, args, sentence):
    assert sentence in run("shieldctl", *args, status=1).stderr
    assert ctl("status")["state"] == "idle"


def test_needs_root(run, shield):
    assert "sudo" in run("shieldctl", "mode", "off", user=65534,
                         status=1).stderr


def test_failed_add_is_rolled_back(run, ctl, shield, spawn):
    old, new = (spawn("sleep", "100").pid for _ in range(2))
    ctl("add", "--pid", old)
    run("shieldctl", "add", "--pid", old, "--pid", new, "--cgroup", "/missing",
        status=1)
    assert ctl("status")["pids"] == [old]


def test_tree_takes_present_and_future_children(ctl, shield, spawn, until):
    parent = spawn("sh", "-c", "trap 'sleep 999 & echo' USR1; for i in "
                   "$(seq 1024); do (read x <&3) & done 3<&0; echo; "
                   "while :; do wait; done", stdin=-1)
    parent.stdout.readline()
    assert len(ctl("add", "--tree", parent.pid)["shielded"]) == 1025
    os.kill(parent.pid, 10)
    parent.stdout.readline()
    assert len(ctl("status")["pids"]) == 1026
    ctl("remove", "--tree", parent.pid)
    assert ctl("status")["processes"] == 0


def test_stale_cgroup(ctl, shield, cgroup):
    ctl("add", "--cgroup", cgroup)
    assert ctl("status")["cgroups"] == [{"path": "/a $(b) c", "stale": False}]
    cgroup.rmdir()
    status = ctl("status")
    assert status["cgroups"][0]["stale"] and "stale" in status["notes"][0]


def test_inert(ctl, shield):
    preempt = Path("/sys/kernel/debug/sched/preempt")
    preempt.write_text("full")
    try:
        status = ctl("status")
        assert status["state"] == "inert" and "full" in status["notes"][0]
    finally:
        preempt.write_text("lazy")


def test_run_stat_and_metrics(run, ctl, shield):
    assert ctl("mode", "grace") == {"mode": "grace"}
    run("shieldctl", "run", "sh", "-c", "exit 7", status=7)
    run("shieldctl", "run", "--", *SWEEP)
    total, later = map(json.loads, run("shieldctl", "stat", "--json", 1, 2)
                       .stdout.splitlines())
    assert total["granted"] > 0 and later["granted"] == 0
    assert run("shieldctl", "stat").stdout.split()[:2] == ["exposed",
                                                           "granted"]
    metrics = run("shieldctl", "metrics").stdout
    assert f"preempt_shield_granted_total {total['granted']}\n" in metrics
    run("promtool", "check", "metrics", input=metrics)


def test_completion(run, top, cgroup):
    def complete(*words):
        return run("bash", "-c", 'source "$0"; COMP_WORDS=("$@"); '
                   'COMP_CWORD=$(($# - 1)); _shieldctl "$1" "${@: -1}" '
                   '"${@: -2:1}"; printf "%s\\n" "${COMPREPLY[@]}"',
                   top / "userspace/shieldctl/completion.bash", "shieldctl",
                   *words).stdout.splitlines()

    assert complete("sta") == ["status", "stat"]
    assert complete("mode", "o") == ["off", "observe"]
    assert complete("add", "--t") == ["--tree"]
    assert complete("add", "--cgroup", "/a") == [r"/a\ \$\(b\)\ c"]


def test_documented_perf_command_names_the_function(run, top, shield,
                                                    tmp_path):
    manual = (top / "Documentation/usage.rst").read_text()
    record, script = re.findall(r"^ +# (perf .*)", manual, re.M)
    workload = "shieldctl run -- " + " ".join(SWEEP)
    run("sh", "-c", record.replace("sleep 10", workload), cwd=tmp_path)
    busiest = run("sh", "-c", script, cwd=tmp_path).stdout.splitlines()[0]
    assert busiest.split()[-1] == "from_freelist"
