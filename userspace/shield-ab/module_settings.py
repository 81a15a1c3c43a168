# SPDX-License-Identifier: GPL-2.0
"""The module's numeric settings, from the table that it is built from."""

from __future__ import annotations

import re
from typing import NamedTuple

from .cli import project_file


class Setting(NamedTuple):
    lowest: int
    highest: int
    default: int


SETTINGS = {
    name: Setting(*map(int, numbers)) for name, *numbers in re.findall(
        r"SETTING\((\w+), (\d+), (\d+), (\d+),",
        project_file("module/settings.h").read_text())}
