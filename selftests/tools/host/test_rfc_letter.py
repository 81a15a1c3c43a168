# SPDX-License-Identifier: GPL-2.0
"""The RFC's letters, and the reading of the trace that one quotes."""

import json
import re
import shutil

import pytest

from figures import store
from rfc import collapse, figures, letters
from shield_ab.cli import Failure

# Task 1 is preempted with the lock. Task 2 backs off meanwhile, and is next.
HOLDS = "2 6 4000000 5000000\n1 5 1000000 3000000\n"
TRACE = """\
 a-1 [005] d..2. 0.000010: sched_switch: prev_pid=1 prev_state=S next_pid=0
 c-9 [000] d..2. 0.000020: sched_wakeup: pid=1 target_cpu=005
 i-0 [005] d..2. 0.000030: sched_switch: prev_pid=0 prev_state=R next_pid=1
 c-9 [000] d..2. 0.000900: sched_wakeup: pid=7 target_cpu=005
 a-1 [005] d..2. 0.001010: sched_switch: prev_pid=1 prev_state=R next_pid=7
 b-2 [006] d..2. 0.002000: sched_switch: prev_pid=2 prev_state=S next_pid=0
 i-0 [006] d.h2. 0.003100: sched_wakeup: pid=2 target_cpu=006
 i-0 [006] d..2. 0.003110: sched_switch: prev_pid=0 prev_state=R next_pid=2
 c-9 [000] d..2. 0.003900: sched_wakeup: pid=8 target_cpu=006
{more}
 b-2 [006] d..2. 0.004010: sched_switch: prev_pid=2 prev_state=R next_pid=8
"""


def analyse(folder, more=""):
    (folder / "holds.txt").write_text(HOLDS)
    (folder / "trace.txt").write_text(TRACE.format(more=more))
    return collapse.analyse(folder)


def test_one_stall_leads_to_the_next(tmp_path):
    found = analyse(tmp_path)
    assert (found["preempted"], found["after_backoff"]) == (2, 1)
    assert found["stalled_share"] == 0.75
    assert [line[:2] for line in found["story"]] == [
        (0, 0), (100, 5), (110, 5), (1100, 6), (2100, 5), (2210, 6),
        (3000, 0), (3100, 6), (3110, 6), (4100, 6)]


def test_an_interrupt_is_not_blamed_on_the_fault(tmp_path):
    with pytest.raises(Failure, match="no stall"):
        analyse(tmp_path, " b-2 [006] d.h1. 0.004005: irq_handler_entry: x=2")


@pytest.mark.parametrize("text, first_figure", [
    (letters.for_sched("7.3.8", []), " us  CPU"),
    (letters.for_mm("7.3.8"), " tps ")], ids=["sched", "mm"])
def test_letter_fits_a_mail_and_says_simulated_first(text, first_figure):
    lines = text.splitlines()
    assert max(len(line) for line in lines if "://" not in line) <= 75
    assert len(lines) <= 85 and "$" not in text
    assert text.lower().index("simulated") < text.index(first_figure)


@pytest.fixture
def change_runs(monkeypatch, tmp_path):
    monkeypatch.setattr(store, "FOLDER",
                        shutil.copytree(store.FOLDER, tmp_path / "stored"))

    def change(job, changes_of):
        path = store.FOLDER / f"{job}.json"
        stored = json.loads(path.read_text())
        for run in stored["runs"]:
            run.update(changes_of(run))
        path.write_text(json.dumps(stored))

    return change


def test_sched_letter_follows_the_stored_runs(change_runs):
    change_runs(figures.CLOCKSWEEP, lambda run: {
        "tps": 111_000 * run["round"] if run["arm"] == "ipi" else 1000})
    assert re.search(r"this series +222,000 \(111,000-333,000\) +222.00 ",
                     letters.for_sched("7.3.8", []))


def test_mm_letter_counts_only_what_follows_the_collapse(change_runs):
    change_runs(figures.MID_LOAD, lambda run: {"progress": [
        [0.15, 900], [0.4, 100 if run["arm"] == "collapse" else 400]]})
    assert "got 0.25 of" in " ".join(letters.for_mm("7.3.8").split())


def test_no_throughput_is_typed_into_a_letter():
    typed = letters.SCHED.read_text() + letters.MM.read_text()
    assert re.findall(r"\b[\d.]+[xk]\b", typed) == ["0.51x"]


def test_nothing_is_recorded_from_half_a_run(monkeypatch, tmp_path, top):
    job = shutil.copytree(top / "selftests/tools/host/fixtures/results-v1",
                          tmp_path / figures.CLOCKSWEEP)
    (job / "finished").write_text("--arms lazy,grace")
    (job / "origin.json").write_text("{}")
    monkeypatch.setattr(store, "FOLDER", tmp_path / "stored")
    with pytest.raises(Failure, match="rfc-collapse.json is no finished job"):
        figures.record(tmp_path)
    assert not store.FOLDER.exists()


def test_own_runs_are_added(top):
    folder = top / "selftests/tools/host/fixtures/results-v1"
    assert "Throughput, tps" not in letters.for_sched("7.3.8", [])
    assert "Throughput, tps" in letters.for_sched("7.3.8", [folder])
