# SPDX-License-Identifier: GPL-2.0
"""Run ab, and the other measurements, in guests."""

from __future__ import annotations

import json
import shlex
import sys
import tempfile
from pathlib import Path
from typing import Any, Sequence

from abtest import analysis
from abtest.store import Record
from cli import Failure
from testbed import cache, guest, roots
from testbed.kernels import KERNELS
from testbed.steps import step

LOAD = 'insmod "$PREEMPT_SHIELD_KO"'
GUEST_DATA = "/tmp/data"


def postgresql_data(scale: int) -> str:
    """Load a cluster on the host, and return shell code that copies it in."""
    def fill(folder: Path) -> None:
        step(f"loading pgbench's tables at scale {scale}", roots.in_toolbox([
            "sh", "-ec", 'scripts/ab run --prepare --preset smoke --scale "$1"'
            ' --data /tmp /tmp/unused; cp -r /tmp/ab-clusters "$2"',
            "sh", str(scale), folder]))

    toolbox = roots.userland(KERNELS["7.0"].arch)
    made = cache.entry(f"pgbench-{scale}", toolbox, fill) / "ab-clusters"
    return f"mkdir {GUEST_DATA}; cp -r {shlex.quote(str(made))} {GUEST_DATA}"


def ab(kernel: str, output: Path, runs: dict[str, Sequence[str]],
       scale: int = 0) -> dict[str, Record]:
    """Do several ab runs in one boot, and return their reports by name."""
    output.mkdir(parents=True, exist_ok=True)
    script = [LOAD, *([postgresql_data(scale)] if scale else [])] + [
        shlex.join(["ab", "run", "--data", GUEST_DATA, *options,
                    str(output / name)]) + " >/dev/null"
        for name, options in runs.items()]
    huge = any("all" in options for options in runs.values())
    machine = guest.Guest(
        KERNELS[kernel], memory_mb=8192, shares=[output], timeout=7200,
        append="hugepagesz=1G hugepages=2" if huge else "")
    if guest.run(machine, ["sh", "-ec", "\n".join(script)], sys.stderr.buffer):
        raise Failure(f"a run failed: see 'scripts/ab report' on {output}/*")
    return {name: analysis.analyse(output / name) for name in runs}


def json_lines(kernel: str, script: Sequence[str],
               icount: bool = False) -> list[Any]:
    """Run shell lines that each print JSON, with this package on the path."""
    machine = guest.Guest(KERNELS[kernel], cpus=1 if icount else 2,
                          icount=icount, env={"PYTHONPATH": "scripts"})
    with tempfile.TemporaryFile() as output:
        if guest.run(machine, ["sh", "-ec", "\n".join(script)], output):
            raise Failure(f"the measurement failed on {kernel}")
        output.seek(0)
        return [json.loads(line) for line in output]
