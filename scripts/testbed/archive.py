# SPDX-License-Identifier: GPL-2.0
"""Sources and packages from Debian's archive, by a private apt."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Callable, Iterable, Sequence

from shield_ab.cli import Failure

from . import cache, roots
from .steps import say, step


# Lines of sources.list, as their type and their suite.
Suites = Sequence[tuple[str, str]]

KERNEL_SUITES = (("deb", roots.SUITE), ("deb", f"{roots.SUITE}-backports"),
                 ("deb-src", f"{roots.SUITE}-backports"))


class Gone(Failure):
    """The archive has no version of something that downloads."""


class Archive:
    """A fresh view of some suites, kept in the folder that state names."""

    def __init__(self, state: Path, suites: Suites = KERNEL_SUITES) -> None:
        written = roots.builder() / "tree/etc/apt/sources.list"
        uri = next(word for word in written.read_text().split()
                   if re.match(r"[a-z+]+:/", word))
        for folder in ("lists/partial", "archives/partial", "parts"):
            (state / folder).mkdir(parents=True, exist_ok=True)
        (state / "sources.list").write_text("".join(
            f"{kind} {uri} {suite} main\n" for kind, suite in suites))
        self._options = [f"-o{option}" for option in (
            f"Dir::State::lists={state}/lists", f"Dir::Cache={state}",
            f"Dir::Etc::sourcelist={state}/sources.list",
            f"Dir::Etc::sourceparts={state}/parts",
            "Dir::State::status=/dev/null", "APT::Sandbox::User=root",
            "APT::Architectures=amd64,arm64", "Acquire::Languages=none",
            "Acquire::Retries=3")]
        self._get("reading Debian's package lists",
                  ["update", "--error-on=any"], state)

    def _get(self, title: str, args: Sequence[str], into: Path) -> None:
        step(title, roots.in_builder(["apt-get", *self._options, *args],
                                     cwd=into))

    def _query(self, *args: str) -> str:
        return roots.builder_output(["apt-cache", *self._options, *args])

    def _versions(self, command: str, name: str, series: str) -> list[str]:
        return re.findall(rf"^Version: ({re.escape(series)}[.-].*)$",
                          self._query(command, name), re.M)

    def source_versions(self, name: str, series: str) -> list[str]:
        return self._versions("showsrc", name, series)

    def package_versions(self, name: str, series: str) -> list[str]:
        return self._versions("show", name, series)

    def releases(self, series: str, flavour: str) -> list[str]:
        """List the releases, less their flavour, that have headers."""
        return re.findall(
            rf"^linux-headers-({re.escape(series)}\.[^-]*)-{flavour}$",
            self._query("pkgnames", "linux-headers-"), re.M)

    def has(self, package: str) -> bool:
        return package in self._query("pkgnames", package).split()

    def fetch_source(self, name: str, version: str, into: Path) -> None:
        self._get(f"downloading the source of {name} {version}",
                  ["source", "--download-only", "--only-source",
                   f"{name}={version}"], into)

    def fetch_packages(self, names: Sequence[str], into: Path) -> None:
        self._get(f"downloading {names[0]} and what goes with it",
                  ["download", *names], into)


def fetch_newest(what: str, versions: Callable[[Archive], Iterable[str]],
                 fetch: Callable[[Archive, str], None]) -> str:
    """Fetch the newest version that downloads: a listed one can be gone."""
    def numbers(version: str) -> list[int]:
        return [int(n) for n in re.findall(r"\d+", version)]

    with cache.workspace("apt") as state:
        archive = Archive(state)
        for version in sorted(set(versions(archive)), key=numbers)[::-1]:
            try:
                fetch(archive, version)
                return version
            except Failure as failure:
                say(f"{failure}\ntrying an older version")
    raise Gone(f"Debian's archive has no {what} that downloads; "
               "for a kernel built from source, set KSRC to your own tree")
