# SPDX-License-Identifier: GPL-2.0
"""The operator's page from top to bottom, with systemd, DKMS and PostgreSQL.

$PACKAGES has the folders old/ and new/, each with a deb in build/.
"""

import os
import re
import subprocess
import time
from pathlib import Path

import pytest

UNIT = "postgresql@17-main.service"
LOADED = Path("/sys/module/preempt_shield")
TEXTFILE = Path("/var/lib/prometheus/node-exporter/preempt_shield.prom")
CLIENTS = 90


@pytest.fixture
def typed(run, top, monkeypatch):
    """Run a command that the page has, and return what it printed."""
    page = (top / "Documentation/operator.rst").read_text()
    commands = re.findall(r"^  # (.*?)(?:  +#.*)?$", page, re.M)
    monkeypatch.setenv("PATH", "/usr/sbin:/usr/bin")
    monkeypatch.delenv("PS_BUILD")

    def typed(command, folder="new"):
        assert command in commands
        output = run("sh", "-c", command, input="y\n",
                     cwd=Path(os.environ["PACKAGES"], folder)).stdout
        print(f"[{time.monotonic():.0f} s] # {command}\n{output}")
        return output
    return typed


def field(output, name):
    return re.search(rf"^{name} +(.*)", output, re.M)[1]


def test_the_whole_page(run, ctl, top, typed, spawn, until, leftovers):
    def is_shielded():
        status = ctl("status")
        return status["state"] == "active" and not status["uncovered"]

    def backends():
        return int(run("pgrep", "-cf", "^postgres: ").stdout)

    version = (top / "VERSION").read_text().strip()
    typed("apt-get install ./build/preempt-shield_*.deb", "old")
    assert not LOADED.exists()
    run("systemctl", "restart", UNIT)
    run("pgbench", "-iq", "-s", 8, "postgres", user="postgres", cwd="/")
    run("systemctl", "restart", UNIT)

    assert field(typed("shieldctl doctor"), "verdict") == "use huge pages"
    load = spawn("pgbench", "-nS", "-M", "prepared", "-c", CLIENTS, "-T", 3600,
                 "postgres", user="postgres", cwd="/",
                 stderr=subprocess.DEVNULL)
    until(lambda: backends() > CLIENTS)
    profile = typed("shieldctl profile")
    assert field(profile, "verdict") == "contended"
    assert "buffer_strategy_lock" in profile

    trial = typed("shieldctl trial")
    assert field(trial, "judged_by") == "transactions"
    assert float(field(trial, "transactions a second").split()[0]) > 10
    assert ctl("status")["state"] == "idle"
    load.kill()

    typed("shieldctl enable --unit postgresql")
    assert is_shielded()
    run("rmmod", "preempt_shield")  # as a reboot does
    run("systemctl", "restart", UNIT)
    assert is_shielded()
    typed("shieldctl set grace_us=80 --keep")
    run("shieldctl", "set", "max_us=300")

    TEXTFILE.parent.mkdir(parents=True)
    typed("systemctl enable --now preempt-shield-metrics.timer")
    until(TEXTFILE.exists)
    assert "\npreempt_shield_active 1\n" in TEXTFILE.read_text()

    typed("apt-get install ./build/preempt-shield_*.deb")
    status = typed("shieldctl status")
    assert field(status, "version") != field(status, "installed_version")
    assert "shieldctl reload" in status
    assert "_outdated 1\n" in run("shieldctl", "metrics").stdout
    typed("shieldctl reload")
    assert is_shielded()
    assert {"version": version, "grace_us": 80, "max_us": 300,
            "notes": []}.items() <= ctl("status").items()

    started = run("systemctl", "show", "-PMainPID", UNIT).stdout
    typed("shieldctl mode off")
    typed("shieldctl disable --all")
    typed("rmmod preempt_shield")
    typed("apt-get purge preempt-shield")
    assert leftovers() == [] and not LOADED.exists()
    assert run("systemctl", "show", "-PMainPID", UNIT).stdout == started
    run("pg_isready")
