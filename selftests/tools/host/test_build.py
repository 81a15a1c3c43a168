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


@pytest.fixture
def fake(tmp_path, monkeypatch):
    """Put a shell script first on the path."""
    (tmp_path / "fakes").mkdir()
    monkeypatch.setenv("PATH", f"{tmp_path}/fakes:{os.environ['PATH']}")

    def fake(name, script):
        (tmp_path / "fakes" / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "fakes" / name).chmod(0o755)
    return fake


@pytest.mark.parametrize("release, command", [
    ("7.0.0-14-generic", "apt install linux-headers-7.0.0-14-generic"),
    ("7.1.3-200.fc44.x86_64", "dnf install kernel-devel-7.1.3-200.fc44.x86"),
    ("7.2.1-1.amzn2027.aarch64", "dnf install kernel7.2-devel-7.2.1-1.amzn")])
def test_missing_headers_name_the_package(run, top, tmp_path, fake, release,
                                          command):
    fake("uname", f"echo {release}")
    assert command in run("make", "-C", top, f"KDIR={tmp_path}",
                          status=2).stderr


@pytest.mark.parametrize("goal", ["tools", "selftests", "install"])
def test_missing_compiler_is_one_sentence(run, top, tmp_path, goal):
    said = run("make", "-C", top, goal, "CC=no-such-compiler",
               f"PS_BUILD={tmp_path}", f"DESTDIR={tmp_path}/stage",
               status=2).stderr.splitlines()
    assert "apt install gcc" in said[0] and "dnf install gcc" in said[0]
    assert all(line.startswith("make") for line in said[1:])


@pytest.mark.parametrize("goal", ["tools", "install"])
def test_missing_json_c_is_one_sentence(run, top, tmp_path, goal):
    said = run("make", "-C", top, goal, "JSON_LIBS=-lno-json-c",
               f"PS_BUILD={tmp_path}", f"DESTDIR={tmp_path}/stage",
               status=2).stderr.splitlines()
    assert "libjson-c-dev" in said[0] and "json-c-devel" in said[0]
    assert all(line.startswith("make") for line in said[1:])
    assert not (tmp_path / "stage").exists()


@pytest.mark.parametrize("options, flag", [
    ("CC_IS_CLANG LD_IS_LLD", "LLVM=1"), ("CC_IS_CLANG", "CC=clang")])
def test_the_kernels_own_compiler_is_used(run, top, tmp_path, options, flag):
    (tmp_path / "include/config").mkdir(parents=True)
    (tmp_path / "include/config/auto.conf").write_text(
        "".join(f"CONFIG_{option}=y\n" for option in options.split()))
    assert f" {flag} modules" in run("make", "-nC", top, f"KDIR={tmp_path}",
                                     "MAKE=true").stdout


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
    run(stage / "opt/x/libexec/preempt_shield/run_tests", "--version")
    for page in ("man8/shieldctl.8", "man8/shield-ab.8", "man1/clocksweep.1"):
        assert (stage / "opt/x/share/man" / page).exists()
    assert broken_links(stage / "opt/x/share/doc/preempt-shield") == []
    run(*make, "uninstall")
    assert [path for path in stage.rglob("*") if not path.is_dir()] == []


def test_the_changelog_begins_with_this_version(top):
    changelog = (top / "Documentation/changelog.rst").read_text()
    assert re.search(r"^\d.*\n", changelog, re.M)[0] == (
        top / "VERSION").read_text()


def test_alert_rules_are_valid_and_use_our_metrics(run, top):
    rules = top / "Documentation/alerts.yml"
    assert "8 rules found" in run("promtool", "check", "rules", rules).stdout
    source = (top / "userspace/shieldctl/control/metrics.c").read_text()
    for name in re.findall(r"preempt_shield_(\w+)", rules.read_text()):
        assert f'"{name}' in source
