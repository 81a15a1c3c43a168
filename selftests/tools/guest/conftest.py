# SPDX-License-Identifier: GPL-2.0
"""These tests change the kernel's settings: they are for a guest alone."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

if not Path("/testbed/job").exists():
    pytest.exit("run these through scripts/suite", 2)


@pytest.fixture
def shield(run):
    """The module, freshly loaded."""
    run("insmod", os.environ["PREEMPT_SHIELD_KO"])
    yield Path("/sys/kernel/preempt_shield")
    run("rmmod", "preempt_shield")


@pytest.fixture
def ctl(run):
    """shieldctl's JSON."""
    return lambda *args, **options: json.loads(
        run("shieldctl", *args, "--json", **options).stdout)


@pytest.fixture
def spawn():
    """Start a process that ends, with all its children, after the test."""
    started = []

    def spawn(*argv, **options):
        started.append(subprocess.Popen(
            [str(word) for word in argv], start_new_session=True, text=True,
            stdout=subprocess.PIPE, **options))
        return started[-1]

    yield spawn
    for child in started:
        subprocess.run(["pkill", "-KILL", "-s", str(child.pid)])
        child.wait()


@pytest.fixture
def until():
    def until(condition, seconds=300):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "waited in vain"
            time.sleep(0.1)
    return until


@pytest.fixture
def open_folder():
    """A folder that the user postgres can enter."""
    path = Path(tempfile.mkdtemp())
    path.chmod(0o755)
    yield path
    shutil.rmtree(path)


@pytest.fixture
def cgroup():
    """A cgroup whose name a careless shell would run."""
    path = Path("/sys/fs/cgroup/a $(b) c")
    path.mkdir()
    yield path
    if path.exists():
        path.rmdir()
