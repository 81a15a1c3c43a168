# SPDX-License-Identifier: GPL-2.0
"""The runbook's steps from the first check on, as the page has them."""

import re
import tarfile
from pathlib import Path

PAGE = "Documentation/runbook.rst"
# A later option overrides an earlier one.
SMALL = ("--scale 1 --clients 4 --threads 1 --shared-buffers-mb 32 "
         "--duration 1 --rounds 1")


def scaled_down(command, data):
    command = command.replace("/data", str(data)).replace(
        "/opt/pg17.10/bin", "/usr/lib/postgresql/17/bin")
    return f"{command} {SMALL}" if " run " in command else command


def test_the_steps_in_their_order(run, top, shield, open_folder):
    page = (top / PAGE).read_text()
    steps = page[page.index("3. A check"):page.index("What we predict")]
    # As the page says for a kernel that is not the reference one.
    dry, *others = re.findall(r"^  # (.*)", steps.replace(",none,", ",eager,"),
                              re.M)

    def follow(command):
        return run("sh", "-c", scaled_down(command, open_folder),
                   cwd=open_folder).stdout

    # A guest is too small to show the regression, and is told so.
    said = follow(dry)
    assert "CPUs are too few" in said
    assert "In the way" not in said and "Not on this boot" not in said

    reports = [text for text in map(follow, others) if "Throughput" in text]
    assert len(reports) == 4
    for text in reports:
        scored = re.findall(r"^(\S+) +1 ", text, re.M)
        assert {"lazy", "eager", "shield", "huge-2m"} <= set(scored)
        assert "Not run" not in text and "Invalid" not in text
    assert "A/A noise" in reports[-1]
    assert 'alt="Throughput over time"' in (open_folder /
                                            "aws.html").read_text()
    with tarfile.open(open_folder / "results.tar.gz") as results:
        names = [Path(name).name for name in results.getnames()]
    assert names.count("run.json") == 4 + 5 + 5 and "ab-clusters" not in names
