# SPDX-License-Identifier: GPL-2.0
import json
import shutil
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parent / "fixtures"
# The six runs of Message-ID 20260403191942.21410-1-dipiets@amazon.it.
AWS = (FIXTURES / "aws.csv").read_text()


@pytest.fixture
def report(run, top, tmp_path):
    def report(content, *options, status=0):
        path = tmp_path / "runs.csv"
        path.write_bytes(content if isinstance(content, bytes)
                         else content.encode())
        done = run(top / "scripts/shield-ab", "report", path, *options,
                   status=status)
        return done.stderr if status else done.stdout
    return report


def test_aws_table(report):
    text = report(AWS)
    for figure in ("50,752", "98,566", "1.94x", "regression reproduced"):
        assert figure in text
    assert max(map(len, text.splitlines())) <= 75


@pytest.mark.parametrize("content", [
    "\ufeff" + AWS.replace("\n", "\r\n"),
    AWS.replace(",", "\t").encode("utf-16"),
    "sep=;\n" + AWS.replace(",", ";").replace(".", ","),
    "Résultats,\n,\n".encode("cp1252") + AWS.encode() + b",\n\n",
    AWS.replace("arm,tps", " Arm , TPS ").replace("lazy,4", "Lazy ,4"),
    AWS.replace("lazy", "é").replace("é,4", "e\u0301\0,4"),
    AWS.replace("103976.03", '"103,976.03"'),
    AWS.replace(",", ";").replace(".", ",").replace("103976", "103.976"),
    "".join(f"x,{b},{a}\n" for a, b in (x.split(",") for x in AWS.split())),
])
def test_spreadsheet_forms(report, content):
    assert "1.94x" in report(content)


@pytest.mark.parametrize("content, message", [
    ("", "no header"), ("arm,tps\n", "no runs"),
    ("arm,tps\nlazy,fast\n", "line 2"), ("arm,tps\nlazy,-5\n", "line 2"),
    ("arm,tps\nlazy,inf\n", "line 2"), ("arm,tps\n,5\n", "arm is empty"),
    ("arm,tps\nlazy,47,242\n", "more cells"),
    (AWS + "Total,447953.45\n", "summary"),
    ("arm;tps\nlazy;47.242\n", "--decimal"),
    ("arm,tps\nlazy,\nnone,5\n", "no valid run"),
])
def test_bad_csv_names_the_cause(report, content, message):
    assert message in report(content, status=1)


def test_decimal_option_settles_a_doubt(report):
    assert "47,242" in report("arm;tps\nlazy;47.242\n", "--decimal", "comma")


def test_missing_value_is_listed_and_not_scored(report):
    text = report(AWS + "lazy,\nnone,0\n")
    assert "1.94x" in text and text.count("Invalid, not scored") == 2


ORDERS = ("Config,users,tpm,NOPM,p99_ms\nold,64,231,100,9\nnew,64,346,150,5\n"
          "old,64,235,102,9.2\nnew,64,351,153,5.1\n")


def test_columns_with_other_names(report, tmp_path):
    said = report(ORDERS, status=1)
    assert "'NOPM'" in said and "--arm-column and --value-column" in said
    page = tmp_path / "page.html"
    text = report(ORDERS, "--arm-column", "config", "--value-column", "nopm",
                  "--html", page)
    assert "1.50x" in text and "nopm, of which more is better" in text
    assert "tps" not in text and "<h2>nopm" in page.read_text()


def test_a_latency_is_not_taken_for_a_throughput(report):
    options = ("--arm-column", "config", "--value-column", "p99_ms")
    assert "--better less" in report(ORDERS, *options, status=1)
    found = json.loads(report(ORDERS, *options, "--better", "less", "--json"))
    assert found["metrics"]["cost"]["new"]["verdict"] == "better"


@pytest.mark.parametrize("options, message", [
    (["--arm-column", "config", "--value-column", "qps"], "config and qps"),
    (["--arm-column", "tpm", "--value-column", "TPM"], "a column each"),
    ([FIXTURES / "results-v1", "--value-column", "nopm"], "for CSV files")])
def test_bad_choice_of_columns(report, options, message):
    assert message in report(ORDERS, *options, status=1)


@pytest.mark.parametrize("log", sorted(FIXTURES.glob("*.log")))
def test_a_log_is_sent_to_parse(report, log):
    assert "shield-ab parse /" in report(log.read_text(), status=1)


@pytest.mark.parametrize("arms, judge", [
    (["huge-2m"], "huge-2m"), (["huge-2m", "eager"], "eager")])
def test_the_regression_is_judged_without_none(report, arms, judge):
    def findings(text):
        return " ".join(json.loads(report(text, "--json"))["findings"])

    runs = "".join(f"{arm},190\n{arm},191\n" for arm in arms)
    said = findings("arm,tps\nlazy,100\nlazy,101\n" + runs)
    assert f"reproduced: {judge} is 1.90x lazy" in said
    assert f"judged by {judge}" in said
    assert judge not in findings(AWS + runs)


def test_noise_is_called_noise(report):
    text = report("arm,tps\nlazy,100\nlazy,120\nnone,105\nnone,118\n"
                  "lazy-aa,99\nlazy-aa,110\n")
    assert "no significant difference" in text
    assert "the regression did not reproduce" in text
    assert "A/A noise in throughput: 5.0%" in text


def test_share_recovered(report):
    found = json.loads(report(AWS + "grace,74000\ngrace,75318\n", "--json"))
    assert found["metrics"]["tps"]["grace"]["recovered"] == pytest.approx(
        0.5, abs=1e-3)


def test_page_is_self_contained_and_keeps_names_as_text(report, tmp_path):
    page = tmp_path / "page.html"
    report(AWS.replace("none", r"<script>$\oops$"), "--html", page)
    html = page.read_text()
    assert "<script" not in html and "&lt;script&gt;" in html
    assert html.count("src=") == html.count('src="data:image/svg') == 1


def test_format_1_opens(run, top):
    found = json.loads(run(top / "scripts/shield-ab", "report", "--json",
                           FIXTURES / "results-v1").stdout)
    assert [len(row["values"]) for row in found["metrics"]["tps"].values()
            ] == [2, 2]
    assert found["machines"][0].endswith(", emulated")


def test_simulated_runs_say_so(run, top, tmp_path):
    folder = shutil.copytree(FIXTURES / "results-v1", tmp_path / "results")
    for path in folder.glob("runs/*/run.json"):
        record = json.loads(path.read_text())
        record["environment"]["lockstep"] = {"turn_ns": 1000, "line_ns": 10,
                                             "isb_ns": 13}
        path.write_text(json.dumps(record))
    printed = run(top / "scripts/shield-ab", "report", folder).stdout
    text = " ".join(printed.split())
    assert "simulated in lock-step (turn 1000 ns, line 10 ns, isb 13" in text


@pytest.mark.parametrize("name, content, message", [
    ("ab.json", '{"format": 99}', "upgrade"), ("ab.json", "[]", "damaged"),
    ("runs/001-lazy/run.json", "{", "001-lazy/run.json is damaged")])
def test_bad_folder(run, top, tmp_path, name, content, message):
    folder = shutil.copytree(FIXTURES / "results-v1", tmp_path / "results")
    (folder / name).write_text(content)
    assert message in run(top / "scripts/shield-ab", "report", folder,
                          status=1).stderr


def test_noise_is_taken_against_lazy(report):
    text = report("arm,tps\nnone,200\nnone,202\nlazy,100\nlazy,101\n"
                  "lazy-aa,102\nlazy-aa,103\n")
    assert "A/A noise in throughput: 2.0%" in text
    assert "reproduced: none is 2.00x lazy" in text


def test_a_row_that_is_commented_out_is_named(report):
    assert "Ignored: line 8" in report(AWS + "#lazy,5\n")


def test_page_without_matplotlib(run, top, tmp_path):
    # -S leaves out every installed package.
    done = run("python3", "-S", top / "scripts/shield-ab", "report",
               FIXTURES / "aws.csv", "--html", tmp_path / "page.html")
    assert "matplotlib" in done.stderr
    assert "1.94x" in (tmp_path / "page.html").read_text()
