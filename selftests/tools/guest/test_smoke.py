# SPDX-License-Identifier: GPL-2.0
import json
from pathlib import Path


def test_every_arm_and_a_profile(run, shield, open_folder):
    smoke = ["shield-ab", "run", "--preset", "smoke", "--rounds", 1, "--json",
             "--data", open_folder]
    report = json.loads(run(
        *smoke, "--other-bin", "/usr/lib/postgresql/17/bin",
        "--preload", "/usr/lib/x86_64-linux-gnu/libm.so.6",
        open_folder / "all").stdout)
    assert set(report["unavailable"]) == {"none", "ipi", "collapse"}
    assert len(report["metrics"]["tps"]) == 24

    report = json.loads(run(*smoke, "--arms", "lazy", "--perf",
                            open_folder / "profiled").stdout)
    assert report["profiles"]["lazy"]["samples"] > 50
    assert Path(open_folder, "profiled/profiles/001-lazy/perf.data").exists()
