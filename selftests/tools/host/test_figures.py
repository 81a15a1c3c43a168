# SPDX-License-Identifier: GPL-2.0
"""The published tables are those that the stored runs give."""

import json
import re
import shutil
from pathlib import Path

import pytest

from figures import aws, pages, store, tables, timeline

FIXTURES = Path(__file__).parent / "fixtures"


def test_make_figures_changes_nothing():
    for page in pages.PAGES:
        assert pages.rewritten(page) == page.read_text(), "run make figures"
    assert set(tables.TABLES) == {name for page in pages.PAGES for name in
                                  re.findall(r"(?:\.\.|--) table (\w+)",
                                             page.read_text())}
    assert timeline.draw() == timeline.PATH.read_bytes(), "run make figures"


def test_a_figure_that_was_typed_in_is_noticed(tmp_path):
    for page in pages.PAGES:
        edited = tmp_path / page.name
        edited.write_text(re.sub(r"(table \w+.*?\d,)\d", r"\1x",
                                 page.read_text(), flags=re.S))
        assert pages.rewritten(edited) != edited.read_text()


def test_each_stored_job_says_where_it_is_from():
    stored = [json.loads(path.read_text())
              for path in store.FOLDER.glob("*.json")]
    assert stored and all(job["commit"] and job["host"] and
                          (job.get("ab_options") or job["command"])
                          for job in stored)


def test_every_run_is_kept(tmp_path, monkeypatch):
    job = shutil.copytree(FIXTURES / "results-v1", tmp_path / "job")
    (job / "finished").write_text("--arms lazy,grace")
    (job / "origin.json").write_text('{"commit": "c", "host": "h"}')
    monkeypatch.setattr(store, "FOLDER", tmp_path)
    store.keep([job])
    assert store.values("job", "lazy") == [
        round(json.loads(path.read_text())["metrics"]["tps"], 4)
        for path in sorted(job.glob("runs/*-lazy/run.json"))]


@pytest.mark.parametrize("none_over_lazy", [1.3, 1.95, 3])
def test_the_prediction_starts_from_the_report(none_over_lazy):
    rates = aws.reported(none_over_lazy)
    assert {arm: found.mean for arm, found in rates.items()} == (
        pytest.approx(aws.TPS))
    assert rates["none"].filling / rates["lazy"].filling == (
        pytest.approx(none_over_lazy))
    assert rates["none"].steady == rates["lazy"].steady > aws.TPS["none"]
