# SPDX-License-Identifier: GPL-2.0
"""Shell code that runs kselftests in a guest."""

from benchmarks.guests import LOAD


def kselftests(programs: str = "") -> str:
    chosen = f" TESTS='{programs}'" if programs else ""
    return f"{LOAD}; make -sC selftests run_tests{chosen}"


def one_test(program: str, name: str) -> str:
    return (f"{LOAD}; $PS_BUILD/selftests/{program}_test -t {name} 2>&1 | "
            "sed -u 's/^/# /' | selftests/summary.sh")
