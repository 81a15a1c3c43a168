# SPDX-License-Identifier: GPL-2.0
"""What a run is asked to do: presets, their overrides, and the order."""

from __future__ import annotations

import argparse
import random
import re
import shlex
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Callable

from . import cli, machine
from .arms import ARMS, CLOCKSWEEP, COMMAND, POSTGRESQL
from .module_settings import SETTINGS

# With --transactions, the time that pgbench has to connect and to warm up.
WARMUP_SECONDS = 10
# Without --timeout, how much longer than --duration a load may take.
SPARE_SECONDS = 600
# A duration that pgbench cannot time takes a record of every transaction.
LONGEST_WINDOW_SECONDS = 10
BUILT_IN_SCRIPTS = ("simple-update", "select-only", "tpcb-like")


def _setting(default: Any, about: str, lowest: int = 1,
             highest: int | None = None,
             choices: tuple[str, ...] | None = None) -> Any:
    return field(default=default, metadata={
        "about": about, "lowest": lowest, "highest": highest,
        "choices": choices})


def _module_setting(name: str, arms: str) -> Any:
    lowest, highest, default = SETTINGS[name]
    return _setting(default, f"the module's {name}, {arms}", lowest, highest)


@dataclass(frozen=True)
class Plan:
    """The defaults are the aws preset. Each field is also an option."""

    workload: str = _setting(POSTGRESQL, "what to run",
                             choices=(POSTGRESQL, CLOCKSWEEP, COMMAND))
    arms: str = _setting("lazy,lazy-aa,none,eager,grace,shield,huge-2m",
                         "with commas, the baseline first; or 'all'")
    rounds: int = _setting(3, "runs of each arm")
    duration: float = _setting(1200, "seconds per run, such as 1200 or 0.25")
    timeout: int = _setting(0, "seconds after which a load counts as hung; 0 "
                            f"is {SPARE_SECONDS} more than the duration", 0)
    transactions: int = _setting(0, "score this many transactions per pgbench "
                                 "client, instead of a duration", 0)
    warmup: int = _setting(2, "with --transactions: how many per client come "
                           "first, and are not scored")
    late: float = _setting(0, "seconds into pgbench's load at which an arm "
                           "shields the server, or collapses its pool")
    seed: int = _setting(1, "for the order and the workload", 0)
    grace_us: int = _module_setting("grace_us", "unless it runs as it ships")
    max_us: int = _module_setting("max_us", "unless it runs as it ships")
    ahead_kb: int = _module_setting("ahead_kb", "in the arm tuned")
    hrtick: str = _setting("as-booted", "the scheduler's HRTICK feature",
                           choices=("as-booted", "on", "off"))
    setup: str = _setting("aws", "the server's settings and connection: "
                          "AWS's, or defaults and a Unix socket",
                          choices=("aws", "plain"))
    script: str = _setting("simple-update", "a file with your own pgbench "
                           "script, or " + ", ".join(BUILT_IN_SCRIPTS))
    protocol: str = _setting("prepared", "pgbench's protocol",
                             choices=("simple", "extended", "prepared"))
    connection: str = _setting("kept", "each makes pgbench connect for each "
                               "transaction", choices=("kept", "each"))
    clients: int = _setting(1024, "pgbench clients")
    threads: int = _setting(96, "pgbench threads")
    scale: int = _setting(8470, "pgbench scale")
    fillfactor: int = _setting(90, "pgbench fillfactor", 10, 100)
    shared_buffers_mb: int = _setting(0, "0 is a quarter of RAM", 0)
    placement: str = _setting("free", "split puts pgbench and the server on "
                              "separate CPUs", choices=("free", "split"))
    pg_bin: str = _setting("", "PostgreSQL's bin folder (default: found)")
    other_bin: str = _setting("", "the bin folder for the arm other-build")
    preload: str = _setting("", "the shared library for the arm preload")
    pg_user: str = _setting("postgres", "who runs the server")
    pg_settings: str = _setting("", "more settings, as 'NAME=VALUE ...'")
    sweep_options: str = _setting("", "more options for clocksweep, as "
                                  "--sweep-options='--path sweep'")
    server: str = _setting("", "the shell command of the program to shield")
    ready: str = _setting("", "a shell command that succeeds once the server "
                          "is up (default: wait a second)")
    load: str = _setting("", "the shell command that loads the server")
    metric: str = _setting("", "a regular expression whose group is the score "
                           "in the load's output")
    better: str = _setting("more", "which way that score is better",
                           choices=("more", "less"))

    @property
    def own_script(self) -> Path | None:
        return None if self.script in BUILT_IN_SCRIPTS else Path(self.script)

    @property
    def arm_names(self) -> list[str]:
        return self.arms.split(",")

    @property
    def short(self) -> bool:
        """Return whether a run may be scored over less than a second."""
        return bool(self.transactions) or self.duration < 1

    @property
    def time_limit(self) -> float:
        return self.timeout or self.duration + SPARE_SECONDS

    @property
    def expected_seconds(self) -> float:
        """Guess how long pgbench or clocksweep runs, for an estimate."""
        return WARMUP_SECONDS if self.transactions else self.duration

    def order(self) -> list[tuple[int, str]]:
        """Each round is shuffled, the same way for the same seed."""
        rng = random.Random(self.seed)
        return [(number, name) for number in range(1, self.rounds + 1)
                for name in sorted(self.arm_names, key=lambda _: rng.random())]


PRESETS = {
    "aws": Plan(),
    "read-only": Plan(script="select-only", duration=300, rounds=5),
    "smoke": Plan(arms="all", rounds=2, duration=3, clients=16, threads=2,
                  scale=2, shared_buffers_mb=128, grace_us=200, max_us=1000,
                  setup="plain"),
}


def _seconds(text: str) -> float:
    """Keep a whole number whole, as stored plans have always had it."""
    if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", text) or float(text) < 0.01:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a number of seconds from 0.01 to 999999")
    seconds = float(text)
    return int(seconds) if seconds.is_integer() else seconds


def option(name: str) -> str:
    """Return the option that sets a field of the plan."""
    return "--" + name.replace("_", "-")


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--preset", choices=PRESETS,
                        help="default: aws, or what the folder was started "
                             "with")
    for setting in fields(Plan):
        meta = setting.metadata
        parsers: dict[object, Callable[[str], object]] = {
            "int": cli.at_least(meta["lowest"]), "float": _seconds, "str": str}
        metavar = "TEXT" if setting.type == "str" else "N"
        parser.add_argument(
            option(setting.name), help=meta["about"],
            choices=meta["choices"], type=parsers[setting.type],
            metavar=None if meta["choices"] else metavar)


def _check_command(plan: Plan) -> None:
    if plan.workload != COMMAND:
        if plan.server or plan.ready or plan.load or plan.metric:
            raise ValueError("--server, --ready, --load and --metric go with "
                             "--workload command")
        return
    if not (plan.server and plan.load and plan.metric):
        raise ValueError("--workload command needs --server, --load and "
                         "--metric")
    try:
        groups = re.compile(plan.metric).groups
    except re.error as error:
        raise ValueError(f"--metric: {error}") from None
    if groups > 1:
        raise ValueError("--metric must have one group, around the score: "
                         "write the others as (?:...)")


def _check(plan: Plan) -> None:
    for name in plan.arm_names:
        if name not in ARMS:
            raise ValueError(f"there is no arm {name!r}; the arms are "
                             + ", ".join(ARMS))
        if plan.arm_names.count(name) > 1:
            raise ValueError(f"{name} is in --arms twice; for an A/A control "
                             "use lazy-aa")
        if not ARMS[name].suits(plan.workload):
            raise ValueError(f"{name} is no arm of the workload "
                             f"{plan.workload}")
    _check_command(plan)
    for one in fields(plan):
        highest = one.metadata["highest"]
        if highest and getattr(plan, one.name) > highest:
            raise ValueError(f"the most for {option(one.name)} is {highest}")
    for name in ("transactions", "late"):
        if getattr(plan, name) and plan.workload != POSTGRESQL:
            raise ValueError(f"--{name} is an option of {POSTGRESQL} only")
    if (plan.workload == POSTGRESQL and plan.duration % 1 and
            plan.duration > LONGEST_WINDOW_SECONDS):
        raise ValueError(f"above {LONGEST_WINDOW_SECONDS} s, --duration must "
                         "be whole seconds for pgbench")
    if plan.late and (plan.transactions or plan.late >= plan.duration):
        raise ValueError("--late must be less than --duration, and does not "
                         "go with --transactions")
    shlex.split(plan.sweep_options)
    for setting in shlex.split(plan.pg_settings):
        if "=" not in setting:
            raise ValueError(f"--pg-settings: {setting!r} is not NAME=VALUE")


def from_options(args: argparse.Namespace, started: Plan | None) -> Plan:
    """Raise ValueError for options that make no sense."""
    given = {name: getattr(args, name) for name in asdict(Plan())
             if getattr(args, name) is not None}
    base = PRESETS[args.preset] if args.preset else started or Plan()
    plan = replace(base, **given)
    if plan.own_script:
        plan = replace(plan, script=str(plan.own_script.absolute()))

    names = [name.strip() for name in plan.arm_names]
    if names == ["all"]:
        names = [name for name, arm in ARMS.items()
                 if arm.suits(plan.workload)]
    elif args.arms is None and plan.workload == COMMAND:
        names = [name for name in names
                 if name not in ARMS or ARMS[name].suits(COMMAND)]
    plan = replace(plan, arms=",".join(names))

    if not plan.shared_buffers_mb:
        quarter_mb = machine.meminfo_kb("MemTotal") // 1024 // 4
        plan = replace(plan, shared_buffers_mb=(
            started.shared_buffers_mb if started else quarter_mb))
    _check(plan)
    return plan
