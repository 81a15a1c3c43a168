# SPDX-License-Identifier: GPL-2.0
"""What a newcomer meets in make demo and make test."""

import os
import select
import signal
import subprocess
import sys
import tarfile
import time

import pytest

from benchmarks import demo, progress
from testbed import archive, host, roots, sources

TWO_STEPS = """
from functools import partial
from shield_ab import cli
from testbed import parallel, steps
script = "sleep 999 & echo $! >>pids; wait"
step = partial(steps.step, "", ["sh", "-c", script])
cli.main("", lambda: list(parallel.results([step] * 3, 2)))
"""


@pytest.mark.parametrize("command", [["bench", "demo"], ["suite", "ci"]])
def test_missing_packages_are_one_line(run, top, tmp_path, command):
    said, = run(sys.executable, top / "scripts" / command[0], command[1],
                env={"PATH": str(tmp_path)}, status=1).stderr.splitlines()
    assert "apt install mmdebstrap bubblewrap" in said


@pytest.mark.parametrize("refusing, advice", [
    ("bwrap", "allow user namespaces"), ("mmdebstrap", "/etc/subuid")])
def test_a_refused_namespace_is_named(monkeypatch, tmp_path, refusing, advice):
    for name in ("bwrap", "mmdebstrap", "newuidmap"):
        (tmp_path / name).symlink_to("/bin/false" if name == refusing else
                                     "/bin/true")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    with pytest.raises(host.Failure, match=advice):
        host.check()


@pytest.mark.parametrize("send, signo", [(os.kill, signal.SIGTERM),
                                         (os.killpg, signal.SIGINT)])
def test_a_signal_leaves_nothing_running(top, tmp_path, send, signo):
    pids = tmp_path / "pids"
    pids.touch()
    caller = subprocess.Popen(
        [sys.executable, "-c", TWO_STEPS], cwd=tmp_path, process_group=0,
        env={**os.environ, "PYTHONPATH": str(top / "scripts")},
        preexec_fn=lambda: signal.signal(signo, signal.SIG_DFL))
    while len(pids.read_text().split()) < 2:
        assert caller.poll() is None
        time.sleep(0.05)
    running = [os.pidfd_open(int(pid)) for pid in pids.read_text().split()]
    send(caller.pid, signo)
    assert caller.wait(60) == 1
    assert all(select.select([one], [], [], 60)[0] for one in running)
    assert len(pids.read_text().split()) == 2


def side_by_side(top, code):
    return subprocess.run(
        ["timeout", "-s", "KILL", "60", sys.executable, "-c",
         "import os; from shield_ab import cli; from testbed import parallel\n"
         f"cli.main('test', lambda: print({code}))"],
        env={**os.environ, "PYTHONPATH": str(top / "scripts")},
        capture_output=True, text=True, check=False)


def test_calls_that_return_at_once_all_end(top):
    rounds = "sum(parallel.results([lambda: 1] * 3, 3)) for _ in range(300)"
    assert side_by_side(top, f"sum({rounds})").stdout == "900\n"


def test_a_call_that_is_killed_is_a_failure(top):
    killed = "*parallel.results([lambda: os.kill(os.getpid(), 9)], 1)"
    assert "ended with status -9" in side_by_side(top, killed).stderr


class LaterArchive:
    """It still lists 7.0.13, whose files are gone."""

    def __init__(self, state):
        self.state = state

    def source_versions(self, name, series):
        return [version for version in ("7.0.13-1", "7.10.2-1", "7.9.8-1")
                if version.startswith(series + ".")]

    def fetch_source(self, name, version, into):
        if version.startswith("7.0."):
            raise archive.Failure("404 Not Found")
        (self.state / "Makefile").write_text(
            "VERSION = {}\nPATCHLEVEL = {}\nSUBLEVEL = {}\nEXTRAVERSION =\n"
            .format(*version.removesuffix("-1").split(".")))
        with tarfile.open(into / "linux.orig.tar.xz", "w:xz") as tarball:
            tarball.add(self.state / "Makefile", "linux/Makefile")


def test_the_newest_kernel_takes_the_place_of_7_0(monkeypatch, tmp_path,
                                                  capfd):
    monkeypatch.setenv("PREEMPT_SHIELD_CACHE", str(tmp_path))
    monkeypatch.delenv("KSRC", raising=False)
    monkeypatch.setattr(archive, "Archive", LaterArchive)
    monkeypatch.setattr(roots, "in_builder", lambda argv: argv)
    assert sources.version(sources.tree("7.0")) == "7.10.2"
    assert "no longer has Linux 7.0, so 7.10.2" in capfd.readouterr().err


def test_the_demo_takes_the_newest_package():
    assert demo.GUEST.kernel.series == sources.NEWEST
    assert demo.GUEST.bare and not demo.GUEST.kernel.changes


def test_the_eta_is_by_the_hosts_clock(monkeypatch, capsys):
    stderr = progress.InHostTime("demo")
    for now, text in ((100, "shield-ab: round 1, lazy: 4 to go, ETA 0:00:09"),
                      (100, "\n"), (101, "a warning\n"),
                      (140, "shield-ab: round 1, eager: 3 to go, ETA 0\n")):
        monkeypatch.setattr(time, "monotonic", lambda: now)
        stderr.write(text.encode())
    assert capsys.readouterr().err.splitlines() == [
        "demo: round 1, lazy: 4 to go", "a warning",
        "demo: round 1, eager: 3 to go, ETA 0:02:00"]
