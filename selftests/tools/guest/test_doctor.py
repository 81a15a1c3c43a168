# SPDX-License-Identifier: GPL-2.0
import os
from pathlib import Path

import pytest

PREEMPT = Path("/sys/kernel/debug/sched/preempt")
OLD_KERNEL = int(os.uname().release.split(".")[0]) < 7


def on_7(verdict):
    return "not affected" if OLD_KERNEL else verdict


def test_no_server(run, ctl):
    assert ctl("doctor")["verdict"] == on_7("cannot tell")
    assert "not PostgreSQL" in run("shieldctl", "doctor", "--pid", 1,
                                   status=1).stderr


@pytest.mark.parametrize("setting", ["off", "try"])
def test_small_pages(ctl, server, released, setting):
    with server(setting) as pid:
        found = ctl("doctor", "--pid", pid)
        unable = ctl("doctor", "--no-huge-pages")
    one, = found["servers"]
    released.check("shieldctl server keys", one)
    assert (one["pid"], one["version"], one["pages"]) == (pid, 17, "small")
    assert 256 < one["shared_mb"] < 320 and one["backends"] >= 4
    assert found["verdict"] == on_7("use huge pages")
    assert unable["verdict"] == on_7("try the shield")
    assert OLD_KERNEL or unable["next"] == f"shieldctl profile --tree {pid}"


def test_following_the_advice_cures_it(run, ctl, server):
    with server("off"):
        found = ctl("doctor")
    run(*("sysctl -w vm.nr_hugepages=200" if OLD_KERNEL else
          found["next"]).split())
    with server("on"):
        found = ctl("doctor")
    assert found["servers"][0]["pages"] == "huge"
    assert found["verdict"] == "not affected"


def test_without_root(ctl, server):
    with server("off"):
        found = ctl("doctor", user=65534)
    assert found["preempt"] == "unknown"
    assert found["servers"][0]["shared_mb"] is None
    assert sum("could not see" in note for note in found["notes"]) == 2


def test_preemption_mode_and_quota(ctl, server):
    booted = ctl("doctor")["preempt"]
    assert f"({booted})" in PREEMPT.read_text()
    cgroups = Path("/sys/fs/cgroup")
    (cgroups / "cgroup.subtree_control").write_text("+cpu")
    (cgroups / "quota").mkdir()
    (cgroups / "quota/cpu.max").write_text("150000 100000")
    with server("off") as pid:
        (cgroups / "quota/cgroup.procs").write_text(str(pid))
        PREEMPT.write_text("full")
        found = ctl("doctor")
        PREEMPT.write_text(booted)
    assert (found["preempt"], found["verdict"]) == ("full", "not affected")
    assert found["servers"][0]["cpu_quota"] == "1.5 CPUs"
