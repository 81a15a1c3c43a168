# SPDX-License-Identifier: GPL-2.0
"""CI runs what the README says, and notices what it has not run."""

import re

import pytest

from ci import jobs, readme, runner
from ci.score import Score
from shield_ab.cli import Failure


def test_each_command_of_the_readme_is_run(top):
    blocks = re.findall(r"```sh\n(.*?)```", (top / "README.md").read_text(),
                        re.S)
    commands = {line.partition("#")[0].strip()
                for block in blocks for line in block.splitlines()}
    operator = (top / "selftests/tools/guest/test_operator.py").read_text()
    run_by_ci = {*readme.COMMANDS.values(), "make test",
                 *re.findall(r'typed\("(.*?)"', operator)}
    assert len(commands) >= 8 and commands <= run_by_ci


def test_a_copy_without_the_last_release(tmp_path):
    with pytest.raises(Failure, match="1234567.*--unshallow"):
        readme.export("1234567", tmp_path)


@pytest.mark.parametrize("skip, failed", [("old # SKIP", 0), ("new", 1)])
def test_only_a_known_skip_passes(monkeypatch, skip, failed):
    monkeypatch.setitem(jobs.JOBS, "one", jobs.Job(
        "", lambda: Score(passed=1, skips=[skip]), skips=["old"]))
    assert runner.run_all(["one"])["one"].failed == failed
