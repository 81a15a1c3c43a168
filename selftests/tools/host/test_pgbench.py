# SPDX-License-Identifier: GPL-2.0
import json
import re
from pathlib import Path

import pytest

from shield_ab.workloads import perf, pgbench_log

FIXTURES = Path(__file__).parent / "fixtures"
COMPLETE = (FIXTURES / "pg17-complete.log").read_text()


@pytest.mark.parametrize("name, status, tps", [
    ("pg17-complete.log", 0, 4309.12882), ("pg17-aborted.log", 1, None)])
def test_real_logs(run, top, name, status, tps):
    found = json.loads(run(top / "scripts/shield-ab", "parse", FIXTURES / name,
                           status=status).stdout)
    assert (found["valid"], found["tps"]) == (not status, tps)
    assert len(found["progress"]) == 3


def test_two_lines_before_14():
    assert pgbench_log.parse(
        "tps = 90.5 (including connections establishing)\n"
        "tps = 100.25 (excluding connections establishing)\n")["tps"] == 100.25


def test_decimal_commas():
    commas = re.sub(r"(\d)\.(\d)", r"\1,\2", COMPLETE)
    assert pgbench_log.parse(commas) == pgbench_log.parse(COMPLETE)


@pytest.mark.parametrize("log", [
    "", COMPLETE.split("tps = ")[0], COMPLETE * 2,
    COMPLETE.replace("4309.128820", "0.000000")])
def test_invalid_is_never_scored(log):
    found = pgbench_log.parse(log)
    assert not found["valid"] and found["tps"] is None and found["reason"]


def test_profile_names_the_callers_of_s_lock():
    found = perf.summarise(
        "\n\t1 perform_spin_delay\n\t2 s_lock\n\t3 StrategyGetBuffer\n"
        "\n\t2 s_lock\n\t4 StrategyGetBuffer\n\n\t5 memcpy\n\t6 main\n"
        "\n\t7 schedule\n\t1 perform_spin_delay\n")
    assert found == {"samples": 4, "s_lock_share": 0.5,
                     "callers": {"StrategyGetBuffer": 0.5}}


def test_outline_atomics_count_as_spinning():
    found = perf.summarise("\n\t1 __aarch64_swp4_sync\n\t2 s_lock\n\t3 f\n")
    assert found == {"samples": 1, "s_lock_share": 1, "callers": {"f": 1}}
