# SPDX-License-Identifier: GPL-2.0
"""What the project's Python commands share: version and exit statuses."""

from __future__ import annotations

import argparse
import io
import os
import shutil
import signal
import sys
from pathlib import Path
from typing import Callable, NoReturn

Action = Callable[[argparse.Namespace], int]


def project_file(path: str) -> Path:
    """Find a file of the checkout, which is installed beside this one."""
    here = Path(__file__).resolve().parent
    installed = here / Path(path).name
    return installed if installed.exists() else here.parents[1] / path


def project_program(name: str) -> str | None:
    """Find one on PATH, built in the checkout, or installed along with us."""
    here = Path(__file__).resolve().parent
    return shutil.which(name, path=os.pathsep.join([
        *os.get_exec_path(), str(here.parents[1] / "build/bin"),
        str(here.parent.parent.parent / "bin")]))


VERSION = project_file("VERSION").read_text().strip()


class Failure(Exception):
    """A problem whose message is all that the user needs."""


def parser(name: str, about: str | None) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(
        prog=name, description=about,
        formatter_class=argparse.RawDescriptionHelpFormatter)
    made.add_argument("--version", action="version",
                      version=f"{name} {VERSION}")
    return made


def actions(parent: argparse.ArgumentParser, about: dict[Action, str]
            ) -> dict[Action, argparse.ArgumentParser]:
    """Add a subcommand for each function, named after it."""
    group = parent.add_subparsers(required=True, metavar="ACTION")
    made = {}
    for action, text in about.items():
        made[action] = group.add_parser(action.__name__, help=text,
                                        description=text)
        made[action].set_defaults(action=action, parser=made[action])
    return made


def at_least(lowest: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not (text.isascii() and text.isdigit()) or int(text) < lowest:
            raise argparse.ArgumentTypeError(
                f"{text!r} is not a whole number of {lowest} or more")
        return int(text)
    return whole_number


def main(name: str, body: Callable[[], int]) -> NoReturn:
    """Run a command. SIGTERM and SIGHUP unwind it as Ctrl-C does."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        sys.exit(body())
    except BrokenPipeError:
        os._exit(1)  # the reader has gone, so nothing can be flushed
    except (Failure, OSError) as failure:
        sys.exit(f"{name}: {failure}")
    except KeyboardInterrupt:
        sys.exit(f"{name}: interrupted")
