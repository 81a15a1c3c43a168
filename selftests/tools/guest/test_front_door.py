# SPDX-License-Identifier: GPL-2.0
"""The README's first commands, on a server with headers and nothing else."""

import os
import re
from pathlib import Path


def test_from_a_clone(run, tmp_path):
    tripwire = Path("/tmp/installer-ran")
    for name in ("apt", "apt-get", "dnf", "mmdebstrap"):
        Path("/usr/local/bin", name).write_text(f"touch {tripwire}; false")
        Path("/usr/local/bin", name).chmod(0o755)
    # No variable of the test bed's, and a home without its cache.
    env = {"PATH": "/usr/local/bin:/usr/sbin:/usr/bin", "HOME": str(tmp_path)}
    run("git", "config", "--global", "safe.directory", "*", env=env)
    run("git", "clone", os.environ["ORIGIN"], tmp_path / "clone", env=env)

    def as_written(command):
        assert command in (tmp_path / "clone/README.md").read_text()
        return run("sh", "-c", command, cwd=tmp_path / "clone", env=env).stdout

    assert "verdict" in as_written("make tools && build/bin/shieldctl doctor")
    as_written("make")
    as_written("insmod preempt_shield.ko")
    output = as_written("make -C selftests run_tests")

    assert "# harness: the stand-in" in output
    for test in ("lazy_regresses", "grace_fixes_it"):
        assert re.search(rf"^# ok \d+ paths.freelist.{test}$", output, re.M)
    skips = re.findall(r"^skipped: .*", output, re.M)
    assert all(re.search(r"# SKIP \w", skip) for skip in skips)
    print("", *skips, sep="\n")
    assert not tripwire.exists() and not (tmp_path / ".cache").exists()
