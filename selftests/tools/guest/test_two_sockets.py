# SPDX-License-Identifier: GPL-2.0
def test_selftests_say_why_the_regression_cannot_show(run, top, shield):
    output = run("make", "-sC", top / "selftests", "run_tests",
                 "TESTS=regression", status=2).stdout
    assert "grace_fixes_it # SKIP these CPUs share no cache" in output
    assert "0 passed, 0 failed" in output
