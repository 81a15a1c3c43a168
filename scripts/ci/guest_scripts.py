# SPDX-License-Identifier: GPL-2.0
"""Shell code that runs tests in a guest."""

from testbed.guest import LOAD

PYTEST = "python3 -m pytest -q -p no:cacheprovider --tb=short"


def pytests(*names: str) -> str:
    return PYTEST + "".join(f" selftests/tools/guest/test_{name}.py"
                            for name in names)


def kselftests(programs: str = "", stand_in: bool = False) -> str:
    """Run them as a user does: the default programs, or those named."""
    chosen = f" TESTS='{programs}'" if programs else ""
    harness = " HARNESS=stand-in" if stand_in else ""
    return f"{LOAD}; make -sC selftests run_tests{chosen}{harness}"


def judged(command: str) -> str:
    """Count the KTAP of one program, as run_tests would."""
    return f"{command} 2>&1 | sed -u 's/^/# /' | selftests/summary.sh"


def one_program(program: str) -> str:
    return judged(f"$PS_BUILD/selftests/{program}_test")


def one_test(program: str, name: str) -> str:
    command = f"$PS_BUILD/selftests/{program}_test -t {name}"
    return f"{LOAD}; {judged(command)}"
