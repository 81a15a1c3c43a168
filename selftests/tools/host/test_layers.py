# SPDX-License-Identifier: GPL-2.0
"""Dependencies point one way, as Documentation/contributing.rst draws them."""

import graphlib
import re

# From the bottom up. Each may import only those before it.
PACKAGES = ["shield_ab", "testbed", "figures", "rfc", "benchmarks", "ci"]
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


def symbols(run, path, kind):
    return run("nm", "--extern-only", f"--{kind}-only", "-j",
               path).stdout.split()


def c_dependencies(run, program, scratch):
    """Map each unit, a .c file with its header, to the units that it uses."""
    def unit(path):
        return str(path.resolve().relative_to(program).with_suffix(""))

    uses, definer, objects = {}, {}, {}
    for path in program.rglob("*.[ch]"):
        uses.setdefault(unit(path), set()).update(
            unit(program / name if "/" in name else path.parent / name)
            for name in re.findall(r'#include "(\w[\w/]*\.h)"',
                                   path.read_text()))
    for path in program.rglob("*.c"):
        built = objects[unit(path)] = scratch / f"{len(objects)}.o"
        run("gcc", "-c", "-D_GNU_SOURCE", '-DVERSION=""', "-iquote", program,
            "-o", built, path)
        definer.update(dict.fromkeys(symbols(run, built, "defined"),
                                     unit(path)))
    for name, built in objects.items():
        uses[name].update(definer[one] for one in
                          symbols(run, built, "undefined") if one in definer)
    return {name: used - {name} for name, used in uses.items()}


def test_shieldctl(run, top, tmp_path):
    uses = c_dependencies(run, top / "userspace/shieldctl", tmp_path)
    assert {"control/run", "doctor/doctor", "live/trial"} <= uses.pop("main")
    for name, used in uses.items():
        folder = name.partition("/")[0]
        assert {one.partition("/")[0] for one in used} <= {folder, "lib"}, name
    graphlib.TopologicalSorter(uses).prepare()  # which raises for a circle
