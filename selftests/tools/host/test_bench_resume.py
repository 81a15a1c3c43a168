# SPDX-License-Identifier: GPL-2.0
"""The benchmarks, given a folder that already has a job's results."""

import json
import shutil
from pathlib import Path

import pytest

from benchmarks import ab_runs
from shield_ab.cli import Failure

JOB = ab_runs.Job("job", ab_runs.simulated(), ["--rounds", "2"])


@pytest.fixture
def output(tmp_path):
    shutil.copytree(Path(__file__).parent / "fixtures/results-v1",
                    tmp_path / JOB.name)
    (tmp_path / JOB.name / "finished").write_text("--rounds 2")
    return tmp_path


def test_a_finished_job_is_reported_without_a_guest(output):
    report = ab_runs.reports([JOB], output)[JOB.name]
    assert set(report["metrics"]["tps"]) == {"lazy", "grace"}


@pytest.mark.parametrize("fact", ["kernel", "kernel_build", "cpu_model"])
def test_a_job_that_was_resumed_on_another_set_up_is_refused(output, fact):
    for path in output.glob("job/runs/002-*/run.json"):
        run = json.loads(path.read_text())
        run["environment"][fact] = "another"
        path.write_text(json.dumps(run))
    with pytest.raises(Failure, match="another kernel build or machine"):
        ab_runs.reports([JOB], output)
    assert len(list(output.glob("job/runs/*/run.json"))) == 4
