# SPDX-License-Identifier: GPL-2.0
"""Dependencies point one way, as Documentation/contributing.rst draws them."""

import re

# From the bottom up. Each may import only those before it.
PACKAGES = ["shield_ab", "testbed", "rfc", "benchmarks", "ci"]
AB_LAYERS = ["report", "workloads", "run"]


def imported(folder, pattern):
    return {name for path in folder.rglob("*.py")
            for name in re.findall(pattern, path.read_text(), re.M)}


def test_python_packages(top):
    for index, package in enumerate(PACKAGES):
        used = imported((top / "scripts" / package).resolve(),
                        r"^(?:from|import) (\w+)")
        assert used and not used & set(PACKAGES[index + 1:]), package


def test_shield_ab(top):
    for index, layer in enumerate(AB_LAYERS):
        used = imported(top / "userspace/shield-ab" / layer,
                        r"^from \.\.(\w+)")
        assert used and not used & {"commands", *AB_LAYERS[index + 1:]}, layer


def test_module(top):
    order = re.findall(r"(\w+)\.o\b", (top / "Kbuild").read_text())[1:]
    assert set(order) == {path.stem for path in top.glob("module/*.c")}
    for index, name in enumerate(order):
        used = re.findall(r'#include "(\w+)\.h"',
                          (top / f"module/{name}.c").read_text())
        assert not set(used) & set(order[index + 1:]), name
