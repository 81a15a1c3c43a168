# SPDX-License-Identifier: GPL-2.0
import json
import os

import pytest

COMMANDS = ["vm", "shield-ab", "bench", "suite", "make-rfc"]
COMMAND = ["--workload", "command", "--server", "a", "--load", "b"]


@pytest.mark.parametrize("name", COMMANDS)
def test_help_version_and_bad_usage(run, top, name):
    command = top / "scripts" / name
    assert "usage" in run(command, "--help").stdout
    assert (top / "VERSION").read_text() in run(command, "--version").stdout
    assert run(command, "--frobnicate", status=2).stdout == ""


def test_aws_preset_and_a_dry_run(run, top, tmp_path):
    def outline(*options):
        return json.loads(run(
            top / "scripts/shield-ab", "run", "--dry-run", "--json", *options,
            tmp_path / "new", status=1).stdout)

    found = outline("--preset", "aws")
    assert {"script": "simple-update", "clients": 1024, "threads": 96,
            "protocol": "prepared", "scale": 8470, "fillfactor": 90,
            "duration": 1200}.items() <= found["plan"].items()
    memory_mb = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20
    assert found["plan"]["shared_buffers_mb"] == memory_mb // 4
    assert found["disk_mb"] > 250_000
    assert outline("--clients", "7")["plan"]["clients"] == 7
    assert not (tmp_path / "new").exists()


def test_order_is_interleaved_and_seeded():
    from shield_ab.plan import Plan
    order = Plan(seed=5).order()
    assert order == Plan(seed=5).order() != Plan(seed=6).order()
    arms = sorted(Plan().arm_names)
    for start in range(0, len(order), len(arms)):
        assert sorted(arm for _, arm in order[start:][:len(arms)]) == arms


@pytest.mark.parametrize("options", [
    ["--arms", "lazy,fast"], ["--arms", "lazy,lazy"], ["--arms", "lazy,rseq"],
    ["--rounds", "0"], ["--grace-us", "1001"], ["--pg-settings", "fsync"],
    ["--ahead-kb", "1048577"], ["--fillfactor", "101"],
    ["--duration", "10.5"], ["--duration", "0,5"], ["--duration", "nan"],
    ["--workload", "clocksweep", "--transactions", "5"],
    ["--workload", "clocksweep", "--late", "5"],
    ["--late", "2", "--duration", "2"], ["--late", "1", "--transactions", "5"],
    ["--workload", "command"], ["--server", "x"],
    [*COMMAND, "--metric", "("], [*COMMAND, "--metric", "(a)(b)"],
    [*COMMAND, "--metric", "a", "--arms", "lazy,huge-2m"]])
def test_bad_plan(run, top, tmp_path, options):
    run(top / "scripts/shield-ab", "run", "--dry-run", *options, tmp_path,
        status=2)


@pytest.mark.parametrize("options, cause", [
    (["--line-ns", "10"], "need --lockstep"),
    (["--lockstep", "--kernel", "stock"], "arm64 only"),
    (["--lockstep", "--cpus", "97"], "at most 96"),
    (["--lockstep", "--icount"], "neither"),
    (["--lockstep", "--turn-ns", "0"], "1 or more"),
    (["--lockstep", "--isb-ns", "50001"], "up to 50000")])
def test_bad_simulation(run, top, options, cause):
    assert cause in run(top / "scripts/vm", "run", *options, "--", "true",
                        status=2).stderr


@pytest.mark.parametrize("lines, status, counts", [
    (["# ok 1 a", "# ok 2 b # SKIP why", "ok 1 x"], 0, (1, 0, 1)),
    (["# ok 1 a # SKIP why", "ok 1 x"], 1, (0, 0, 1)),
    (["# ok 1 a", "# not ok 2 b", "not ok 1 x"], 1, (1, 1, 0)),
    (["# ok 1 a", "not ok 1 x # TIMEOUT"], 1, (1, 1, 0)),
    ([], 1, (0, 0, 0))])
def test_selftests_are_judged(run, top, lines, status, counts):
    output = run(top / "selftests/summary.sh", status=status,
                 input="".join(f"{line}\n" for line in lines)).stdout
    assert output.splitlines()[-1] == (
        "{} passed, {} failed, {} skipped".format(*counts))
