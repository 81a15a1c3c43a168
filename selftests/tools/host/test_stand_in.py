# SPDX-License-Identifier: GPL-2.0
"""The stand-in harness must see every way in which a test can fail."""

PROGRAM = r"""
#include <signal.h>
#include "kselftest_harness.h"

FIXTURE(f) { int value; };
FIXTURE_VARIANT(f) { int value; };
FIXTURE_VARIANT_ADD(f, only) { 7 };
FIXTURE_SETUP(f) { self->value = variant->value; }
FIXTURE_TEARDOWN(f) { puts("# teardown"); }

TEST_F(f, passes) { ASSERT_EQ(7, self->value) TH_LOG("unseen"); }
TEST_F(f, expects) { EXPECT_LT(2, 1) TH_LOG("why"); puts("# went on"); }
TEST_F(f, asserts) { ASSERT_STREQ("a", "b"); puts("# unseen"); }
TEST_F(f, skips) { SKIP(return, "for %d reason", 1); }
TEST_F(f, fails_then_skips) { EXPECT_TRUE(0); SKIP(return, "no"); }
TEST_F_TIMEOUT(f, hangs, 1) { pause(); }
TEST(crashes) { raise(SIGKILL); }
TEST(exits) { exit(3); }
TEST_HARNESS_MAIN
"""


def test_outcomes(run, top, tmp_path):
    stand_in = top / "selftests/stand_in"
    (tmp_path / "t.c").write_text(PROGRAM)
    run("gcc", f"-I{stand_in}", "-o", tmp_path / "t", tmp_path / "t.c",
        stand_in / "harness.c")
    output = run(tmp_path / "t", status=1).stdout
    assert [line for line in output.splitlines() if line[0] != "#"] == [
        "KTAP version 1", "1..8", "ok 1 f.only.passes",
        "not ok 2 f.only.expects", "not ok 3 f.only.asserts",
        "ok 4 f.only.skips # SKIP for 1 reason",
        "not ok 5 f.only.fails_then_skips", "not ok 6 f.only.hangs",
        "not ok 7 global.crashes", "not ok 8 global.exits"]
    assert "unseen" not in output and ":why\n# went on" in output
    assert output.count("# teardown") == 5

    nested = run(stand_in / "run_programs.sh", tmp_path / "t", "false").stdout
    assert run(top / "selftests/summary.sh", input=nested, status=1
               ).stdout.endswith("1 passed, 7 failed, 1 skipped\n")
