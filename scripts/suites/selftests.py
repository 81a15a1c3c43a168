# SPDX-License-Identifier: GPL-2.0
"""Shell code that runs kselftests in a guest."""

from benchmarks.guests import LOAD


def kselftests(programs: str = "", cpus: str = "") -> str:
    chosen = f" TESTS='{programs}'" if programs else ""
    pinned = f"taskset -c {cpus} " if cpus else ""
    return f"{LOAD}; {pinned}make -sC selftests run_tests{chosen}"


def one_test(program: str, name: str) -> str:
    return (f"{LOAD}; $PS_BUILD/selftests/{program}_test -t {name} 2>&1 | "
            "sed -u 's/^/# /' | selftests/summary.sh")
