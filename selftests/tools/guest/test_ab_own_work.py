# SPDX-License-Identifier: GPL-2.0
"""shield-ab with AWS's set-up, with users' own work, and in trouble."""

import json
import os
import signal
from pathlib import Path

import pytest

SMALL = ("--scale", 1, "--clients", 2, "--threads", 1, "--rounds", 1,
         "--duration", 1, "--shared-buffers-mb", 32, "--arms", "lazy")
# It divides by zero unless the client really has AWS's set-up.
SCRIPT = """\
SELECT 1 / (inet_server_addr() = '127.0.0.1'
  AND current_setting('data_checksums') = 'on'
  AND current_setting('wal_segment_size') = '64MB'
  AND current_setting('max_wal_size') = '512GB'
  AND pg_read_file('/sys/kernel/mm/transparent_hugepage/enabled', 0, 99)
      LIKE '%[never]%'
  AND (SELECT bool_and(auth_method = 'md5') FROM pg_hba_file_rules
       WHERE type = 'host'))::int -- é
"""


@pytest.fixture
def command(run, tmp_path):
    def command(server, load, *options, metric=r"score \{(\S+)\}", status=0):
        return run("shield-ab", "run", "--workload", "command", "--rounds", 1,
                   "--server", server, "--load", load, "--metric", metric,
                   *options, tmp_path / "results", status=status)
    return command


def test_own_script_on_awss_setup(run, open_folder):
    script, folder = open_folder / "my@2 script.sql", open_folder / "results"
    thp = Path("/sys/kernel/mm/transparent_hugepage/enabled")
    thp.write_text("madvise")
    script.write_text(SCRIPT, encoding="utf-8-sig", newline="\r\n")
    report = json.loads(run("shield-ab", "run", "--preset", "aws", *SMALL,
                            "--script", script, "--json", folder).stdout)
    assert report["runs"][0]["metrics"]["failed"] == 0
    assert "[madvise]" in thp.read_text()

    script.write_text("SELECT 2")
    assert "has changed" in run("shield-ab", "run", "--rounds", 2, folder,
                                status=1).stderr


def test_only_the_server_is_shielded(run, command, shield, tmp_path):
    note = "cat /proc/self/cgroup >$AB_FOLDER/"
    text = command(f"{note}server; exec sleep 999",
                   f"{note}load; echo 'score {{12.5}} <b>'",
                   "--ready", "test -s $AB_FOLDER/server",
                   "--arms", "lazy,grace", "--better", "less").stdout
    assert "less is better" in text and "{12.5} <b>" in " ".join(text.split())
    folder = tmp_path / "results/runs/001-grace"
    assert "preempt_shield-ab" in (folder / "server").read_text()
    assert "preempt_shield-ab" not in (folder / "load").read_text()
    run("pgrep", "-fx", "sleep 999", status=1)


@pytest.mark.parametrize("server, load, cause", [
    ("echo no port", "echo score {1}", "no port"),
    ("sleep 99", "echo score {1}; false", "the load failed"),
    ("sleep 99", "echo score {1} score {2}", "2 times"),
    ("sleep 99", "echo score {1,234}", "thousands mark"),
    ("sleep 99", "echo score {nan}", "not a number")])
def test_a_doubtful_run_is_not_scored(command, server, load, cause):
    assert cause in command(server, load, "--arms", "lazy", status=1).stderr


def test_the_documented_example(run, top, tmp_path):
    manual = (top / "Documentation/ab.rst").read_text()
    example = manual[manual.index("shield-ab run --workload command"):]
    example = example[:example.index("/data/nginx")]
    report = json.loads(run(
        "sh", "-c", example.replace("-t 48 -c 1024", "-t 1 -c 4") +
        f"--arms lazy --rounds 1 --duration 1 --json {tmp_path}").stdout)
    assert report["metrics"]["tps"]["lazy"]["mean"] > 10


def test_a_folder_that_is_being_loaded(run, spawn, until, open_folder):
    loading = spawn("shield-ab", "run", "--prepare", *SMALL,
                    open_folder / "one")
    until(lambda: list(open_folder.glob("one/ab-clusters/*/*/partial")))
    loading.send_signal(signal.SIGSTOP)  # or it might finish too soon
    for words in (["one"], ["two", "--data", open_folder / "one"]):
        assert "another shield-ab run" in run(
            "shield-ab", "run", *SMALL, *words, cwd=open_folder,
            status=1).stderr
    assert loading.poll() is None


def test_arms_count_from_before_the_loading(run, shield, spawn, until,
                                            open_folder):
    argv = ("shield-ab", "run", *SMALL, "--arms", "lazy,shield", open_folder)
    loading = spawn(*argv)
    until(lambda: list(open_folder.glob("ab-clusters/*/*/partial")))
    loading.terminate()
    loading.wait()
    run("rmmod", "preempt_shield")
    try:
        assert "started with the arm shield" in run(*argv, status=1).stderr
    finally:
        run("insmod", os.environ["PREEMPT_SHIELD_KO"])


def test_a_full_disk_is_named(run, tmp_path):
    from shield_ab.cli import Failure
    from shield_ab.workloads.process import Context
    run("mount", "-t", "tmpfs", "-o", "size=64k", "none", tmp_path)
    with pytest.raises(Failure, match="is full"):
        Context().check(["cp", "/usr/bin/bash", tmp_path], tmp_path / "log")
    run("umount", tmp_path)


def test_perf_is_tried_before_the_first_run(run, tmp_path, monkeypatch):
    (tmp_path / "perf").write_text("#!/bin/sh\necho no such event >&2; false")
    (tmp_path / "perf").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    said = run("shield-ab", "run", "--perf", *SMALL, tmp_path / "results",
               status=1).stderr
    assert "will not be counted" in said
    assert "--perf cannot work: no such event" in said
