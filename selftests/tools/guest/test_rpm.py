# SPDX-License-Identifier: GPL-2.0
"""The rpm's scriptlets, with real rpm and DKMS on a Debian userland."""

import os
from pathlib import Path


def test_the_module_survives_a_reinstall_and_an_upgrade(run):
    first, second = sorted(Path(os.environ["RPMS"]).glob("*.rpm"))
    files = run("rpm", "-qlp", first).stdout
    for name in ("/usr/bin/shieldctl", "dkms.conf", "regression_test",
                 "changelog.rst"):
        assert name in files
    # The deb's test compiles it. Here that would only take minutes each time.
    Path("/etc/dkms/preempt-shield.conf").write_text(
        f"MAKE[0]=\"sh -c 'cp {os.environ['PREEMPT_SHIELD_KO']} .'\"\n")
    for action, package in (("--install", first), ("--reinstall", first),
                            ("--upgrade", second)):
        # A plugin would hide /home, and our kernel's headers with it.
        run("rpm", action, "--nodeps", "--noplugins", package)
        assert "installed" in run("dkms", "status").stdout
        run("modprobe", "preempt_shield")
        run("rmmod", "preempt_shield")

    run("rpm", "--erase", "preempt-shield")
    run("modprobe", "preempt_shield", status=1)
    assert run("dkms", "status").stdout == ""
    assert not Path("/usr/libexec/preempt_shield").exists()
