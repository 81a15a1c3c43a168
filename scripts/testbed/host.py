# SPDX-License-Identifier: GPL-2.0
"""The little that the test bed needs of the host. It installs nothing."""

from __future__ import annotations

import functools
import os
import shutil
import subprocess
from pathlib import Path

from shield_ab.cli import Failure

KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")


def _works(*argv: str) -> bool:
    return not subprocess.run(argv, capture_output=True,
                              check=False).returncode


@functools.cache
def check() -> None:
    """Raise Failure with one line on what to install or allow."""
    present = {"mmdebstrap": shutil.which("mmdebstrap"),
               "bubblewrap": shutil.which("bwrap"),
               "uidmap": shutil.which("newuidmap") or not os.geteuid(),
               "debian-archive-keyring": KEYRING.exists()}
    missing = " ".join(name for name, found in present.items() if not found)
    if missing:
        raise Failure(f"this host lacks packages: apt install {missing}")
    if not _works("bwrap", "--unshare-pid", "--ro-bind", "/", "/",
                  "--proc", "/proc", "true"):
        raise Failure("bubblewrap may not make a sandbox here: allow user "
                      "namespaces, or in a container, make it privileged")
    if os.geteuid() and not _works("mmdebstrap", "--unshare-helper", "true"):
        raise Failure("mmdebstrap cannot make a user namespace: allow that, "
                      "and give this user a range in /etc/subuid and "
                      "/etc/subgid")
