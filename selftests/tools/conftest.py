# SPDX-License-Identifier: GPL-2.0
import configparser
import os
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
def programs():
    """The folder with shieldctl and clocksweep, which make tools builds."""
    return Path(os.environ.get("PS_BUILD", TOP / "build"), "bin")


@pytest.fixture(scope="session")
def run():
    """Run a command, check its exit status, and return the result."""
    def run(*argv, status=0, **options):
        done = subprocess.run([str(word) for word in argv], text=True,
                              capture_output=True, **options)
        assert done.returncode == status, done.stdout[-3000:] + done.stderr
        return done
    return run


class Released:
    """The lists of released_names.ini."""

    def __init__(self):
        parser = configparser.ConfigParser()
        parser.read(Path(__file__).with_name("released_names.ini"))
        self.kinds = parser["released"]

    def check(self, kind, offered):
        gone = set(self.kinds[kind].split()) - set(offered)
        assert not gone, f"released {kind} that are gone: {sorted(gone)}"


@pytest.fixture(scope="session")
def released():
    return Released()


def pytest_unconfigure(config):
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    passed, failed, errors, skipped = (
        stats.get(kind, []) for kind in
        ("passed", "failed", "error", "skipped"))
    for report in skipped:
        print(f"skipped: {report.nodeid} {report.longrepr[2]}")
    print(f"{len(passed)} passed, {len(failed) + len(errors)} failed, "
          f"{len(skipped)} skipped")
