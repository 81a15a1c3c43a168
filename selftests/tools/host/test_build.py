# SPDX-License-Identifier: GPL-2.0
import os
import re

import pytest


def broken_links(folder):
    """List the relative links of the README and the manual that go nowhere."""
    pages = [folder / "README.md", *folder.glob("Documentation/**/*.rst")]
    pattern = r"\]\(([^):#]+)[)#]|<([^>:#\s]+)[^>\s]*>`_|\.\. image:: (\S+)"
    links = [(page, "".join(groups)) for page in pages
             for groups in re.findall(pattern, page.read_text())]
    assert len(links) > 30
    return [(page.name, link) for page, link in links
            if not (page.parent / link).exists()]


def test_missing_headers_name_the_package(run, top, tmp_path):
    said = run("make", "-C", top, f"KDIR={tmp_path}", status=2).stderr
    assert f"linux-headers-{os.uname().release}" in said


def test_old_kernel_is_refused(run, top, tmp_path):
    (tmp_path / "include/generated").mkdir(parents=True)
    (tmp_path / "include/generated/utsrelease.h").write_text(
        '#define UTS_RELEASE "6.12.1"\n')
    assert "7.0 and later" in run("make", "-C", top, f"KDIR={tmp_path}",
                                  status=2).stderr


@pytest.mark.parametrize("change, reason", [
    ("-DCONFIG_PREEMPT_RT", "refuses CONFIG_PREEMPT_RT"),
    ("-UCONFIG_ARCH_HAS_PREEMPT_LAZY", "one flag"),
    ("-UCONFIG_PERF_EVENTS", "needs CONFIG_PERF_EVENTS"),
    ("-UCONFIG_X86_64", "only x86-64 and arm64")])
def test_unsupported_config_fails_the_build(run, top, tmp_path, change,
                                            reason):
    (tmp_path / "linux").mkdir()
    (tmp_path / "linux/version.h").write_text("#define LINUX_VERSION_MAJOR 7")
    for name in ("cgroup.h", "sched.h"):
        (tmp_path / "linux" / name).touch()
    command = ["gcc", "-E", f"-I{tmp_path}", top / "module/compat.h", *(
        f"-DCONFIG_{name}" for name in (
            "X86_64", "ARCH_HAS_PREEMPT_LAZY", "PERF_EVENTS", "TRACEPOINTS",
            "CGROUPS", "SYSFS"))]
    run(*command)
    assert reason in run(*command, change, status=1).stderr


def test_staged_install_and_uninstall(run, top, tmp_path):
    stage = tmp_path / "a stage"
    make = ["make", "-j2", "-C", top, f"PS_BUILD={tmp_path}/build",
            f"DESTDIR={stage}", "PREFIX=/opt/x"]
    run(*make, "install")
    for name in ("shieldctl", "clocksweep", "shield-ab"):
        run(stage / "opt/x/bin" / name, "--version")
    for page in ("man8/shieldctl.8", "man8/shield-ab.8", "man1/clocksweep.1"):
        assert (stage / "opt/x/share/man" / page).exists()
    assert broken_links(stage / "opt/x/share/doc/preempt-shield") == []
    run(*make, "uninstall")
    assert [path for path in stage.rglob("*") if not path.is_dir()] == []


def test_rpm_builds(run, top, tmp_path):
    run("make", "-C", top, "rpm", f"O={tmp_path}")
    files = run("rpm", "-qlp", *tmp_path.glob("*.rpm")).stdout
    assert "/usr/bin/shieldctl" in files and "dkms.conf" in files
