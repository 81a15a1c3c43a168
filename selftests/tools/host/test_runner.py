# SPDX-License-Identifier: GPL-2.0
"""What the runner keeps and asks for, with the kernel's part left out."""

import contextlib
import json
import shutil
from dataclasses import replace
from types import SimpleNamespace
from unittest import mock

import pytest

from shield_ab.arms import Invalid
from shield_ab.cli import Failure
from shield_ab.plan import PRESETS, Plan
from shield_ab.results import Results
from shield_ab.run import runner
from shield_ab.workloads import cluster, setups
from shield_ab.workloads.clocksweep import Clocksweep
from shield_ab.workloads.interface import Measurement, Trial

PLAN = Plan(workload="command", arms="lazy", rounds=2, server="a", load="b",
            metric="c")
MB = 2**20


@pytest.fixture
def started(tmp_path):
    """Return a runner for a folder that was started with a plan."""
    def started(plan, **changes):
        results = Results(tmp_path / "results")
        results.save_plan(plan)
        return runner.Runner(results, replace(plan, **changes), None, False)
    return started


def fill(path, mb):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"x" * (mb * MB))


def lacks_disk(job, monkeypatch, free_mb):
    monkeypatch.setattr(shutil, "disk_usage",
                        lambda path: SimpleNamespace(free=free_mb * MB))
    return any("of disk" in problem for problem in job.problems())


def test_a_run_is_saved_though_cleaning_up_fails(started, monkeypatch,
                                                 tmp_path):
    @contextlib.contextmanager
    def scope():
        yield
        raise Failure("busy")

    monkeypatch.setattr(runner, "journal", mock.Mock(scope=scope))
    monkeypatch.setattr(runner, "kernel_state",
                        mock.Mock(shield_growth=lambda before: {}))
    monkeypatch.setattr(runner.machine, "cpu_seconds", lambda cgroup: 1)
    job = started(PLAN)
    job.workload.run = lambda trial: Measurement({"tps": 5})
    with pytest.raises(Failure, match="busy"):
        job._run_all()
    saved = (tmp_path / "results/runs/001-lazy/run.json").read_text()
    assert json.loads(saved)["metrics"]["tps"] == 5


def test_only_an_unfinished_runs_logs_count_as_room(started, monkeypatch,
                                                    tmp_path):
    job, folder = started(PLAN), tmp_path / "results/runs/001-lazy"
    fill(folder / "server.log", 12)
    assert not lacks_disk(job, monkeypatch, 0)
    (folder / "run.json").touch()
    assert lacks_disk(job, monkeypatch, 0)


@pytest.mark.parametrize("name", ["data/pg_wal/1", "partial/base/1"])
def test_what_postgresql_left_counts_as_room(started, monkeypatch, tmp_path,
                                             name):
    for program in cluster.PROGRAMS:
        (tmp_path / program).write_text("#!/bin/sh\necho a b 17.10")
        (tmp_path / program).chmod(0o755)
    job = started(replace(PRESETS["smoke"], arms="lazy", pg_bin=str(tmp_path),
                          pg_user="nobody here"))
    folder = tmp_path / "results/ab-clusters/main/pg17.10-scale2-fill90"
    (folder / "data").mkdir(parents=True)
    too_little = job.workload.disk_mb() - 2
    assert lacks_disk(job, monkeypatch, too_little)
    fill(folder / name, 3)
    assert not lacks_disk(job, monkeypatch, too_little)


def test_the_time_limit_may_change_on_resuming(started):
    def refused(**changes):
        return any("was started with" in problem
                   for problem in started(PLAN, **changes).problems())

    assert refused(duration=5) and not refused(timeout=5000)


def test_a_clocksweep_that_hangs(monkeypatch, tmp_path):
    (tmp_path / "clocksweep").write_text("#!/bin/sh\nexec /bin/sleep 60")
    (tmp_path / "clocksweep").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    trial = Trial(runner.ARMS["lazy"], 1, tmp_path, tmp_path, tmp_path)
    with pytest.raises(Invalid, match="clocksweep had not ended after 1 s"):
        Clocksweep(Plan(timeout=1)).run(trial)


@pytest.mark.parametrize("settings, only", [
    ("", True), ("Autovacuum_Vacuum_Cost_Delay=0ms", True),
    ("autovacuum_vacuum_cost_delay=2ms", False),
    ("autovacuum_vacuum_cost_delay=0.5", False),
    ("autovacuum_vacuum_cost_delay=-1 vacuum_cost_delay=1", False),
    ("autovacuum_vacuum_cost_delay=2 autovacuum=off", True),
    ("commit_delay=100", False)])
def test_when_every_sleep_is_a_backoff(settings, only):
    assert setups.sleeps_only_to_back_off(Plan(pg_settings=settings)) == only
