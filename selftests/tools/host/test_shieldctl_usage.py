# SPDX-License-Identifier: GPL-2.0
import pytest


@pytest.mark.parametrize("args", [
    [], ["frob"], ["add"], ["add", "--pid", "1x"], ["add", "--cgroup", "db"],
    ["mode", "fast"], ["stat", "0"], ["status", "--pid", "5"], ["run"],
    ["remove", "--all", "--pid", "5"], ["add", "--unit", "post*"],
    ["enable"], ["disable"], ["remove"], ["add", "--all"], ["hook"],
    ["stat", "1", "2", "3"], ["metrics", "--json"], ["set"], ["set", "mode"],
    ["set", "speed=1"], ["set", "grace_us=4"], ["set", "grace_us=5x"],
    ["set", "ahead_kb=-1"], ["set", "ahead_kb="], ["set", "ahead_kb=2M"],
    ["set", "mode=fast"], ["trial", "1"], ["profile", "301"],
    ["profile", "1.5"], ["add", "--cgroup", "/a\nb"]])
def test_bad_usage(run, programs, args):
    assert run(programs / "shieldctl", *args, status=2).stderr


def test_help_is_for_the_command_named(run, programs):
    whole = run(programs / "shieldctl", "--help").stdout
    one = run(programs / "shieldctl", "stat", "--help").stdout
    assert "doctor" in whole and "doctor" not in one and "INTERVAL" in one
