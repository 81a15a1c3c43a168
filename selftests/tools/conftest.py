# SPDX-License-Identifier: GPL-2.0
import subprocess
import sys
from pathlib import Path

import pytest

TOP = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(TOP / "scripts"))


@pytest.fixture(scope="session")
def top():
    return TOP


@pytest.fixture(scope="session")
def run():
    """Run a command, check its exit status, and return the result."""
    def run(*argv, status=0, **options):
        done = subprocess.run([str(word) for word in argv], text=True,
                              capture_output=True, **options)
        assert done.returncode == status, done.stdout[-3000:] + done.stderr
        return done
    return run


def pytest_unconfigure(config):
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    passed, failed, errors, skipped = (
        stats.get(kind, []) for kind in
        ("passed", "failed", "error", "skipped"))
    for report in skipped:
        print(f"skipped: {report.nodeid} {report.longrepr[2]}")
    print(f"{len(passed)} passed, {len(failed) + len(errors)} failed, "
          f"{len(skipped)} skipped")
