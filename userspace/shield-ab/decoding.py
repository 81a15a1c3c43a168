# SPDX-License-Identifier: GPL-2.0
"""Turn a user's file into text."""

from __future__ import annotations

import codecs
from pathlib import Path

from .cli import Failure


def read_bytes(path: Path, limit_mb: int) -> bytes:
    with open(path, "rb") as file:
        data = file.read(limit_mb * 2**20 + 1)
    if len(data) > limit_mb * 2**20:
        raise Failure(f"{path} is larger than the limit of {limit_mb} MB")
    return data


def decode(data: bytes) -> str:
    """Take UTF-8, UTF-16 or Windows-1252, with any kind of line end."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16", errors="replace")
    else:
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = data.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit_mb: int) -> str:
    return decode(read_bytes(path, limit_mb))
