# SPDX-License-Identifier: GPL-2.0
"""Tables as people lay them out: read rightly, or refused with the cause."""

import json
from pathlib import Path

import pytest

from shield_ab.cli import Failure
from shield_ab.report import analysis

FIXTURES = Path(__file__).parent / "fixtures"
SWEEP, TYPO, WIDE = ((FIXTURES / f"{name}.csv").read_text()
                     for name in ("sweep", "typo", "wide"))
PAIR = "arm,tps\nlazy,50\nlazy,51\nnone,90\nnone,91\n"


@pytest.fixture
def report(tmp_path):
    def report(text):
        (tmp_path / "a.csv").write_text(text)
        return analysis.analyse(tmp_path / "a.csv")
    return report


def values(found):
    return {arm: row["values"] for arm, row in found["metrics"]["tps"].items()}


def with_column(name, *cells):
    return "".join(f"{line},{cell}\n"
                   for line, cell in zip(PAIR.split(), (name, *cells)))


@pytest.mark.parametrize("text, column", [
    (SWEEP, "'clients'"),
    (SWEEP + "none,512,70000\n", "'clients'"),
    (SWEEP.replace("clients", ""), "number 2"),
    (with_column("Clients per run", 8, 256, 8, 256), "'Clients per run'"),
    (with_column("huge pages", "on", "", "on", ""), "'huge pages'"),
    ("arm,clients,run1,run2\na,8,1,2\na,64,3,4\nb,8,5,6\nb,64,7,8\n",
     "'clients'")])
def test_runs_under_unlike_conditions_are_not_pooled(report, text, column):
    with pytest.raises(Failure, match=f"the column {column} splits"):
        report(text)


def test_the_refusals_advice_works(run, top, report):
    command = [top / "scripts/shield-ab", "report", FIXTURES / "sweep.csv",
               "--json"]
    assert "--ignore-column" in run(*command, status=1).stderr
    pooled = json.loads(run(*command, "--ignore-column", "Clients").stdout)
    assert len(values(pooled)["lazy"]) == 6

    header, *rows = SWEEP.splitlines(keepends=True)
    for clients, ratio in ((",8,", 1), (",256,", 2)):
        found = report(header + "".join(row for row in rows if clients in row))
        assert round(found["metrics"]["tps"]["none"]["ratio"], 2) == ratio


@pytest.mark.parametrize("text", [
    with_column("Run #", 1, 2, 1, 2), with_column("seed", 7, 8, 7, 8),
    with_column("notes", "", "warm", "", "warm"),
    with_column("latency (ms)", 2, 3, 2, 3),
    with_column("kernel", "7.0", "7.0", "6.12", "6.12")])
def test_columns_that_are_no_conditions(report, text):
    found = report(text)
    assert values(found) == {"lazy": [50, 51], "none": [90, 91]}
    assert found["warnings"] == []


def test_any_other_column_that_varies_is_named(report):
    warning, = report(with_column("clients", 8, 16, 32, 64))["warnings"]
    assert "'clients'" in warning


@pytest.mark.parametrize("text, cause", [
    (f"8 clients\n{PAIR}\n256 clients\n{PAIR}", "line 8: .*another table"),
    (f"# 8 clients\n{PAIR}# 256 clients\n{PAIR}", "line 7: .*another table"),
    (with_column("run", 1, "Avg", 1, "Avg"), "line 3: 'Avg' .* summary"),
    (WIDE + "median,1,2,3,2\n", "line 4: 'median' .* summary"),
    (WIDE.replace("run3", "Run2"), "'run2' is there twice"),
    (WIDE.replace("43500", "fast"), "line 2: run2 'fast'"),
    ("arm,8,64,256\nlazy,1,2,3\n", "line 1 has 'arm', '8', '64', '256'"),
    ("host,kernel,run1,run2\na,b,1,2\n", "no column is named arm")])
def test_other_doubtful_layouts(report, text, cause):
    with pytest.raises(Failure, match=cause):
        report(text)


def test_files_that_were_joined(report):
    assert len(values(report(PAIR + PAIR))["none"]) == 4


@pytest.mark.parametrize("text", [
    WIDE, "Results, run 1\n\n" + WIDE.replace(",", ";"),
    WIDE.replace("arm", "Configuration").replace("run", "Run "),
    WIDE.replace("run", "round_").replace("avg", "x")])
def test_a_column_for_each_run(report, text):
    found = report(text)
    assert values(found) == {"old": [41000, 43500, 42100],
                             "new": [80100, 82400, 81000]}
    assert round(found["metrics"]["tps"]["new"]["ratio"], 2) == 1.92
    assert found["warnings"][0].startswith("Ignored: the column")


def test_a_gap_among_the_runs(report):
    invalid, = [run for run in report(WIDE.replace("43500", ""))["runs"]
                if not run["valid"]]
    assert invalid["reason"] == "line 2 has no run2 above 0"


@pytest.mark.parametrize("slip", ["lazy.", "'lazy", "la zy", "Lazy_", "lazy?"])
def test_a_slip_of_punctuation_is_refused(report, slip):
    with pytest.raises(Failure) as refusal:
        report(TYPO.replace("lazy.", slip))
    assert f"line 3: 'lazy' and {slip!r}, on line 2," in str(refusal.value)


@pytest.mark.parametrize("slip", ["lzay", "lazzy", "laz", "lasy", "**lazy**",
                                  "lazy (again)"])
def test_a_slip_of_letters_is_named(report, slip):
    warning, = report(TYPO.replace("lazy.", slip))["warnings"]
    assert repr(slip) in warning and "'lazy'" in warning


@pytest.mark.parametrize("one, other", [
    ("pg1.5", "pg15"), ("huge-2m", "huge-1g"), ("lazy", "lazy-aa"),
    ("+ipi", "-ipi"), ("A", "B"), ("prewarm", "prewarm-shield")])
def test_names_that_are_only_alike(report, one, other):
    found = report(f"arm,tps\n{one},5\n{one},6\n{other},7\n")
    assert list(values(found)) == [one, other] and found["warnings"] == []


BY_ARM = "old,new\n50,90\n51,91\n"


def numbered(name, *cells):
    return "".join(f"{cell},{line}\n"
                   for line, cell in zip(BY_ARM.split(), (name, *cells)))


@pytest.mark.parametrize("text", [
    BY_ARM, "Results, by arm\n\n" + BY_ARM, "# " + BY_ARM,
    "old;new\n50,0;90,0\n51,0;91,0\n", BY_ARM + "#7,7\n",
    numbered("run", 1, 2), numbered("", 0, 1), numbered("Lauf", 1, 2),
    numbered("Test", "Run 1", "Run 2"), numbered("clients", 64, 64),
    numbered("date", "2026-12-01", "2026-12-02"),
    "| old | new |\n|---|---:|\n| 50 | 90 |\n| 51 | 91 |\n"])
def test_a_column_for_each_arm(report, text):
    found = report(text)
    assert values(found) == {"old": [50, 51], "new": [90, 91]}
    assert "taken for an arm" in found["warnings"][0]


def test_arms_that_are_named_by_versions(report):
    assert values(report("Run,6.12,7.0\n1,90,50\n2,91,51\n")) == {
        "6.12": [90, 91], "7.0": [50, 51]}


def test_a_gap_in_an_arms_column_leaves_the_others(report):
    assert values(report(BY_ARM + "#N/A,92\n52,\n")) == {
        "old": [50, 51, 52], "new": [90, 91, 92]}


@pytest.mark.parametrize("text, cause", [
    (numbered("clients", 1, 2), "'clients' splits"),
    (numbered("", 8, 64), "number 1 splits"),
    (numbered("run", 1, 2) + "Mean,50.5,90.5\n", "line 4: 'Mean' .* summary"),
    (BY_ARM.replace("91", "fast"), "line 3: result 'fast'"),
    (BY_ARM.replace("50", "#DIV/0!"), "line 2: result '#DIV/0!'"),
    (BY_ARM.replace("new", "Old"), "twice"),
    (BY_ARM.replace("old,new", "old_ms,new_ms"), "'old_ms': give --better"),
    (BY_ARM.replace("old,new", "6.12,7.0"), "no header line"),
    (numbered("day", "Mon", "Tue"), "--ignore-column"),
    ("vusers,tpm,nopm\n8,230,100\n8,235,102\n", "--value-column")])
def test_columns_that_are_not_arms(report, text, cause):
    with pytest.raises(Failure, match=cause):
        report(text)
