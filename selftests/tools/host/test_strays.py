# SPDX-License-Identifier: GPL-2.0
"""What the selftests and shield-ab start must end with them, and no more."""

import os
import signal
import subprocess
import sys

import pytest

PATIENCE = 20

# Its child gets no signal when its parent dies, as if it had asked too late.
SELFTEST = r"""
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>
#include "lib/supervisor.h"

static int tests(int argc, char **argv)
{
    if (argc > 1)
        return 3;
    if (!fork()) {
        prctl(PR_SET_PDEATHSIG, 0);
        setsid();
        dprintf(STDOUT_FILENO, "started\n");
    }
    return sleep(60);
}

int main(int argc, char **argv)
{
    int status = run_supervised(tests, argc, argv);

    release_signals();
    return status;
}
"""

KILLED_AS_IT_FORKS = """
import os, pathlib, signal, sys, time
from shield_ab.workloads import process

def kill_parent(parent=os.getpid()):
    os.kill(parent, signal.SIGKILL)
    while os.getppid() == parent:
        time.sleep(0.01)

os.register_at_fork(after_in_child=kill_parent)
process.Context().start(["touch", sys.argv[1]], pathlib.Path("/dev/stdout"))
"""


@pytest.fixture(scope="module")
def selftest(run, top, tmp_path_factory):
    program = tmp_path_factory.mktemp("strays") / "selftest"
    run("gcc", f"-I{top}/selftests", "-o", program,
        top / "selftests/lib/supervisor.c", "-xc", "-", input=SELFTEST)
    return program


@pytest.mark.parametrize("end", [signal.SIGINT, signal.SIGKILL])
def test_a_selftest_leaves_no_stray(selftest, end):
    tests = subprocess.Popen([selftest], stdout=subprocess.PIPE,
                             start_new_session=True)
    assert tests.stdout.readline() == b"started\n"
    os.killpg(tests.pid, end)
    # The pipe is open for as long as the stray lives.
    tests.communicate(timeout=PATIENCE)
    assert tests.returncode == -end


def test_a_selftest_leaves_its_shells_children_alone(run, selftest):
    others = run("sh", "-c", 'sleep 60 >&- 2>&- & echo $!; exec "$0" quickly',
                 selftest, status=3, timeout=PATIENCE).stdout
    assert run("ps", "-o", "s=", int(others)).stdout.strip() != "Z"
    os.kill(int(others), signal.SIGKILL)


def test_a_killed_shield_ab_starts_nothing(run, top, tmp_path):
    run(sys.executable, "-c", KILLED_AS_IT_FORKS, tmp_path / "ran",
        cwd=top / "scripts", status=-signal.SIGKILL)
    assert not (tmp_path / "ran").exists()
