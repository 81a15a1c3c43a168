# SPDX-License-Identifier: GPL-2.0
import gzip
import json
import os
import shutil
from pathlib import Path

import pytest

PREEMPT = Path("/sys/kernel/debug/sched/preempt")
OLD_KERNEL = int(os.uname().release.split(".")[0]) < 7


def on_7(verdict):
    return "not affected" if OLD_KERNEL else verdict


@pytest.fixture
def doctor_after(run):
    """doctor's JSON, with mounts that only it can see."""
    return lambda mounts: json.loads(run(
        "unshare", "-m", "sh", "-ec",
        f"{mounts}\nexec shieldctl doctor --json").stdout)


def notes_with(words, found):
    return [note for note in found["notes"] if words in note]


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
        if OLD_KERNEL:
            run("sysctl", "-w", "vm.nr_hugepages=200")
        else:
            run("sh", "-c", ctl("doctor")["next"], cwd="/")
            Path("/etc/sysctl.d/99-postgresql-huge-pages.conf").unlink()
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


def test_a_server_is_known_by_what_it_is(ctl, server, spawn, open_folder):
    wrapped = Path(shutil.which("postgres")).with_name(".postgres-wrapped")
    wrapped.hardlink_to(wrapped.with_name("postgres"))
    (open_folder / "postgres").symlink_to("/bin/sh")
    spawn(open_folder / "postgres", "-c", "(echo; sleep 1000; :); :",
          user="postgres", cwd=open_folder / "the data").stdout.readline()
    with server("off", program=wrapped) as pid:
        child = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[0]
        seen = [ctl("doctor"), ctl("doctor", user=65534),
                ctl("doctor", "--pid", child)]
    wrapped.unlink()
    for found in seen:
        assert [one["pid"] for one in found["servers"]] == [pid]


@pytest.mark.parametrize("options, cmdline, mode", [
    ("PREEMPT", "preempt=lazy", "full"),
    ("PREEMPT PREEMPT_DYNAMIC", "quiet -- preempt=lazy", "full"),
    ("PREEMPT PREEMPT_DYNAMIC", "preempt=lazy", "lazy"),
    ("PREEMPT_LAZY PREEMPT_DYNAMIC", "preempt=full preempt=fast", "full")])
def test_a_config_in_proc(doctor_after, tmp_path, options, cmdline, mode):
    (tmp_path / "config.gz").write_bytes(gzip.compress("".join(
        f"CONFIG_{option}=y\n" for option in
        ["ARCH_HAS_PREEMPT_LAZY", *options.split()]).encode()))
    (tmp_path / "cmdline").write_text(f"{cmdline}\n")
    found = doctor_after(f"umount -l /sys/kernel/debug\n"
                         f"mount --bind {tmp_path} /proc")
    assert found["preempt"] == mode
    assert (found["verdict"] == "not affected") == (mode == "full")
    assert bool(notes_with("booted with", found)) == ("DYNAMIC" in options)


def test_sched_ext(doctor_after, server):
    def under_sched_ext(switch_all, *tasks):
        return doctor_after(f"""
            mount -t tmpfs none /sys/kernel
            mkdir /sys/kernel/sched_ext; cd /sys/kernel/sched_ext
            echo enabled >state; echo {switch_all} >switch_all
            echo 'ext.enabled     :     1' >task
            for pid in {" ".join(map(str, tasks))}; do
                mount --bind task /proc/$pid/sched
            done""")

    with server("off", "autovacuum=off") as pid:
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        every = under_sched_ext(1)
        some = under_sched_ext(0, pid)
        its = under_sched_ext(0, pid, *children)
    assert every["verdict"] == its["verdict"] == "not affected"
    assert some["verdict"] == on_7("use huge pages")
    assert some["sched_ext"] and notes_with("only some tasks", some)


def test_page_tables(ctl, doctor_after, server, tmp_path):
    """Two backends claim 1.5 GB each."""
    with server("off") as pid:
        small = ctl("doctor")
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        large = doctor_after(f"""
            cd {tmp_path}
            for pid in {" ".join(children[:2])}; do
                sed 's/^VmPTE:.*/VmPTE: 1572864 kB/' /proc/$pid/status >$pid
                mount --bind $pid /proc/$pid/status
            done""")
    assert small["servers"][0]["page_tables_mb"] < 8
    assert not notes_with("page tables", small)
    assert 3072 <= large["servers"][0]["page_tables_mb"] < 3080
    assert notes_with("3.0 GB of page tables", large)
