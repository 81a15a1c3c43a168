# SPDX-License-Identifier: GPL-2.0
"""The CSV and log readers: seeded properties, and their limits."""

import csv
import io
import random
import resource
import time
from pathlib import Path

import pytest

from shield_ab.cli import Failure
from shield_ab.report import analysis, csv_input
from shield_ab.workloads import pgbench_log

FIXTURES = Path(__file__).parent / "fixtures"
LOG = (FIXTURES / "pg17-complete.log").read_text()
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16"]
LINE_ENDS = ["\n", "\r\n", "\r"]


@pytest.mark.parametrize("seed", range(40))
def test_what_the_csv_module_writes_is_read_back(tmp_path, seed):
    rng = random.Random(seed)
    columns = rng.sample(["arm", "tps", "run", "note"], 4)
    rows = [{"arm": rng.choice(["lazy", "é ü", 'a"b', "x,y;z"]),
             "tps": round(rng.uniform(1, 1e6), 2), "run": f"#{number}",
             "note": rng.choice(["", '5" disk', "two\nlines", "a, b; c"])}
            for number in range(rng.randint(1, 30))]
    text = io.StringIO()
    writer = csv.DictWriter(
        text, columns, delimiter=rng.choice(",;\t"),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    writer.writeheader()
    writer.writerows(rows)
    (tmp_path / "a.csv").write_bytes(text.getvalue().replace(
        "\r\n", rng.choice(LINE_ENDS)).encode(rng.choice(ENCODINGS)))
    runs, ignored = csv_input.read(tmp_path / "a.csv")
    assert ignored == []
    assert [(run["arm"], run["metrics"]["tps"]) for run in runs] == [
        (row["arm"], row["tps"]) for row in rows]


def test_a_stray_character_never_drops_a_row_in_silence(tmp_path):
    rng = random.Random(1)
    header, body = "arm,tps,note\n", "lazy,50,a\nlazy,51,b\nnone,90,c\n"
    for _ in range(500):
        at = rng.randrange(len(body))
        text = header + body[:at] + rng.choice('"#,; \'`') + body[at:]
        (tmp_path / "a.csv").write_text(text)
        try:
            runs, ignored = csv_input.read(tmp_path / "a.csv")
        except Failure as failure:
            assert "line" in str(failure), text
        else:
            assert len(runs) + len(ignored) == 3, text


@pytest.mark.parametrize("seed", range(20))
def test_a_log_reads_the_same_however_it_was_kept(tmp_path, seed):
    rng = random.Random(seed)
    prefix = rng.choice(["", "  ", "Dec 26 10:00:01 db pgbench[42]: ",
                         "bench-1  | ", "2026-12-26T10:00:01.5Z "])
    end = rng.choice(LINE_ENDS)
    text = "".join(prefix + line + end * rng.randint(1, 2)
                   for line in LOG.splitlines())
    (tmp_path / "log").write_bytes(text.encode(rng.choice(ENCODINGS)))
    assert pgbench_log.parse_file(tmp_path / "log") == pgbench_log.parse(LOG)


def test_a_log_cut_anywhere_is_invalid_or_right():
    for length in range(len(LOG)):
        assert pgbench_log.parse(LOG[:length])["tps"] in (None, 4309.12882)


@pytest.mark.parametrize("name, expected", [
    ("aborted-stdout-only", {
        "valid": False, "reason": "only 109 of 2,000 transactions were done"}),
    ("many-failed", {"tps": 600, "failed": 4000}),
    ("old-latency", {"tps": 2000, "latency_ms": 2.0}),
    ("progress-timestamp", {
        "progress": [[1, 1.0], [1.967, 11.4], [2.996, 7.8]]}),
    ("reconnect", {"tps": 250})])
def test_unusual_logs(name, expected):
    found = pgbench_log.parse_file(FIXTURES / f"{name}.log")
    assert {key: found[key] for key in expected} == expected


def test_unusual_csv_files():
    assert len(csv_input.read(FIXTURES / "hash.csv")[0]) == 5
    for name, line in (("quote", "line 5"), ("spaces", "line 2")):
        with pytest.raises(Failure, match=line):
            csv_input.read(FIXTURES / f"{name}.csv")


def test_a_400_digit_tps(tmp_path):
    assert "too large" in pgbench_log.parse(
        LOG.replace("4309.128820", "9" * 400))["reason"]
    (tmp_path / "a.csv").write_text("arm,tps\nlazy," + "9" * 400)
    with pytest.raises(Failure, match="line 2"):
        csv_input.read(tmp_path / "a.csv")


@pytest.mark.parametrize("read, start, piece", [
    (analysis.analyse, "arm,tps\n", "lazy,50.5\nnone,91.5\n"),
    (pgbench_log.parse_file, LOG, "\n" * 20),
    (pgbench_log.parse_file, LOG, "client 1 " * 5),
    (pgbench_log.parse_file, LOG, "progress: 1.0 s, 5.0 tps, lat 1 ms\n")])
def test_work_grows_with_the_size(tmp_path, read, start, piece):
    def cpu_seconds(pieces):
        (tmp_path / "file").write_text(start + piece * pieces)
        before = time.process_time()
        read(tmp_path / "file")
        return time.process_time() - before

    # Ten times as long is linear, and a hundred is not.
    assert cpu_seconds(20000) < 40 * cpu_seconds(2000) + 0.2


@pytest.mark.parametrize("command", ["report", "parse"])
def test_a_huge_file_is_refused(run, top, tmp_path, command):
    with open(tmp_path / "huge", "w") as file:
        file.truncate(3 * 2**30)
    said = run(top / "scripts/shield-ab", command, tmp_path / "huge", status=1,
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS,
                                                     (2**30, 2**30))).stderr
    assert "larger than the limit" in said
