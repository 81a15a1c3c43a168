# SPDX-License-Identifier: GPL-2.0
"""Reports on folders that are mixed, unfinished or edited."""

import json
import shutil
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FIXTURES / "results-v1", tmp_path / "results")


@pytest.fixture
def report(run, top):
    def report(*sources):
        command = [top / "scripts/shield-ab", "report", *sources]
        found = json.loads(run(*command, "--json").stdout,
                           parse_constant=pytest.fail)
        return found, " ".join(run(*command).stdout.split())
    return report


def edit(path, change):
    data = json.loads(path.read_text())
    change(data)
    path.write_text(json.dumps(data))


def move_to_kernel(folder, pattern, kernel):
    for path in folder.glob(f"runs/{pattern}/run.json"):
        edit(path, lambda run: run["environment"].update(kernel=kernel,
                                                         boot_id=kernel))


def test_the_first_releases_figures_are_unchanged(report):
    expected = json.loads((FIXTURES / "results-v1.figures.json").read_text())
    found, text = report(FIXTURES / "results-v1")
    for name, rows in expected.items():
        for arm, row in rows.items():
            assert row.items() <= found["metrics"][name][arm].items()
    assert found["warnings"] == [] and "2 interleaved rounds" in text
    assert found["plan"]["setup"] == "plain"


def test_two_kernels_in_one_folder(report, folder):
    move_to_kernel(folder, "001-*", "7.0.1")
    move_to_kernel(folder, "002-*", "7.1.0")
    found, text = report(folder)
    assert list(found["metrics"]["tps"]) == [
        "lazy@7.0.1", "lazy@7.1.0", "grace@7.0.1", "grace@7.1.0"]
    assert "interleaved" not in text and "lazy@7.1.0: Linux 7.1.0" in text
    assert [row["verdict"] == "baseline" for row in
            found["metrics"]["tps"].values()] == [True, True, False, False]
    tps = found["metrics"]["tps"]
    assert tps["grace@7.1.0"]["ratio"] == pytest.approx(
        tps["grace@7.1.0"]["mean"] / tps["lazy@7.1.0"]["mean"])


def add_arm(folder, arm, **environment):
    """Add runs that are twice as fast as lazy's."""
    edit(folder / "ab.json", lambda index: index["plan"].update(
        arms=f"{index['plan']['arms']},{arm}"))
    for number in (1, 2):
        path = shutil.copytree(folder / f"runs/00{number}-lazy",
                               folder / f"runs/00{number}-{arm}") / "run.json"
        edit(path, lambda run: run["environment"].update(environment))
        edit(path, lambda run: run.update(
            arm=arm, metrics={"tps": 2 * run["metrics"]["tps"]}))


@pytest.mark.parametrize("change", [{"kernel": "7.0.13-reference"},
                                    {"kernel_build": "#2 SMP"}])
def test_none_that_was_added_on_another_kernel(report, folder, change):
    add_arm(folder, "none", **change)
    found, text = report(folder)
    none = found["reference"]
    row = found["metrics"]["tps"][none]
    assert (row["verdict"], row["ratio"]) == ("not compared", None)
    assert "reproduce" not in text and "recovered" not in text

    asked = report(folder, "--reference", none)[1]
    assert "2.00x" in asked and "on different kernel builds" in asked

    add_arm(folder, "huge-2m")
    assert "judged by huge-2m@" in report(folder)[1]


def test_two_boots_are_not_interleaved(report, folder):
    edit(folder / "runs/002-lazy/run.json",
         lambda run: run["environment"].update(boot_id="later"))
    text = report(folder)[1]
    assert "2 boots" in text and "interleaved" not in text


def test_two_folders(report, folder):
    old = shutil.copytree(folder, folder.with_name("old"))
    move_to_kernel(old, "*", "6.12.1")
    edit(old / "ab.json", lambda index: index["plan"].update(duration=9))
    found, text = report(folder, old)
    assert found["metrics"]["tps"]["lazy@old"]["ratio"] == 1
    assert "6.12.1" in found["origins"]["grace@old"]
    assert "old ran with other settings: --duration 9" in text


def test_unfinished(report, folder):
    edit(folder / "ab.json", lambda index: index["plan"].update(rounds=10))
    text = report(folder)[1]
    assert "Incomplete: 2 of 10 rounds" in text
    assert "10 interleaved" not in text


@pytest.mark.parametrize("name", ["001-grace.bak", "003-grace", "0001-grace",
                                  "001-grace (copy)"])
def test_a_copy_is_no_run(report, folder, name):
    shutil.copytree(folder / "runs/001-grace", folder / "runs" / name)
    found, text = report(folder)
    assert len(found["runs"]) == 4 and f"Ignored: runs/{name}" in text


def test_an_unknown_setting(report, folder):
    edit(folder / "ab.json", lambda index: index["plan"].update(colour="red"))
    assert "Ignored: the setting colour" in report(folder)[1]


@pytest.mark.parametrize("value", [None, float("nan"), float("inf"), "5", -1,
                                   True, 10**400])
def test_a_bad_score_is_not_scored(report, folder, value):
    edit(folder / "runs/001-grace/run.json",
         lambda run: run["metrics"].update(tps=value))
    found, text = report(folder)
    assert len(found["metrics"]["tps"]["grace"]["values"]) == 1
    assert "Invalid, not scored: grace, round 1" in text


def test_any_key_may_be_missing_or_null(folder):
    from shield_ab.report import analysis, text_output
    path = folder / "runs/001-grace/run.json"
    whole = json.loads(path.read_text())

    def damaged(table):
        for key, value in table.items():
            yield {name: table[name] for name in table if name != key}
            yield {**table, key: None}
            if isinstance(value, dict):
                yield from ({**table, key: one} for one in damaged(value))

    for record in damaged(whole):
        path.write_text(json.dumps(record))
        assert "lazy" in text_output.render(analysis.analyse(folder))


def test_a_shield_that_did_nothing(report, folder):
    assert report(folder)[0]["shield"]["grace"]["granted"] > 0
    for path in folder.glob("runs/*-grace/run.json"):
        edit(path, lambda run: run["shield"].update(granted=0, kicked=0))
    assert "The shield did nothing in grace" in report(folder)[1]


def test_the_filling_phase_and_failures(report, folder):
    edit(folder / "ab.json", lambda index: index["plan"].update(
        workload="postgresql", scale=10, shared_buffers_mb=8))
    for path in folder.glob("runs/*/run.json"):
        early = 2000 if "grace" in path.parent.name else 1000
        edit(path, lambda run: run.update(
            progress=[[5, early], [10, 9000]],
            metrics={"tps": 5000, "failed": 3, "latency_ms": 1}))
    found, text = report(folder)
    assert found["metrics"]["filling_tps"]["grace"]["ratio"] == (
        pytest.approx(2))
    assert "12 transactions failed" in text and "Mean latency" in text


def holds(whole, part):
    """Return whether whole is part, but for keys that were added to it."""
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value)
                   for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == (pytest.approx(part) if isinstance(part, float) else part)


@pytest.mark.parametrize("name", ["postgresql", "window", "command"])
def test_a_folder_of_release_b1fecfb_opens_whole(report, name):
    """That release wrote the folder, and the report beside it."""
    folder = FIXTURES / "results-b1fecfb" / name
    expected = json.loads(folder.with_suffix(".report.json").read_text())
    expected["plan"] = json.loads((folder / "ab.json").read_text())["plan"]
    expected["runs"] = [json.loads(path.read_text()) for path in
                        sorted(folder.glob("runs/*/run.json"))]
    found, text = report(folder)
    assert [key for key in expected
            if not holds(found[key], expected[key])] == []
    assert "Linux 7.0.13" in text and "Ignored" not in text
